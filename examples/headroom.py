"""An admission policy that keeps part of the link free for slices that scale up."""

from solvers import Options, Policy


class HeadroomOptions(Options):
    share: float = 0.3
    """Of the capacity, kept free of new deployments."""


class Headroom(Policy):
    name = "headroom"
    options = HeadroomOptions()

    def decide(self, view):
        return view.is_scale or view.free - view.bandwidth >= self.options.share * view.capacity
