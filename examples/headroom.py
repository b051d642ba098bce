"""An admission policy that takes a slice only if there is room for it to scale up."""

from solvers import Options, Policy


class HeadroomOptions(Options):
    share: float = 1.0
    """How much of a new slice's top level must be free."""


class Headroom(Policy):
    name = "headroom"
    options = HeadroomOptions()

    def decide(self, view):
        return view.is_scale or view.free >= self.options.share * view.slice_class.levels[-1]
