"""What the commands under test inherit. It also fixes the fingerprint of our code for them all."""

import contextlib
import io

from benchmarks import cli

cli.use_one_thread()

with contextlib.redirect_stderr(io.StringIO()):
    import benchmarks.reporting  # noqa: F401
    import bilevel
    import tests.benchmarks.commands  # noqa: F401
    from benchmarks.planning import entrants, kinds
    from benchmarks.running import preparation

    preparation.warm_up(
        (kinds.drawn(bilevel.load(source), 0), entrants.inspect(solver))
        for source, solver in [("paper", "equal"), ("paper", "milp"), ("scenario-1", "mdp")]
    )
