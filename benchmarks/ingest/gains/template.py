"""The problem that gives all but the gains, and the measured users' places in it."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

import bilevel
from benchmarks.ingest.account import counted, listed
from benchmarks.ingest.gains.quantities import snr_over_gain_db
from benchmarks.ingest.gains.recording import Recording
from bilevel.errors import InputError, blaming, unknown
from bilevel.files import validate
from bilevel.slicing import SlicingProblem, urban
from bilevel.slicing.file import SlicingFile, refuse_too_large
from bilevel.variables import Floats


def load(source: str) -> SlicingFile:
    with blaming("--template"):
        problem = bilevel.load(source)
        if not isinstance(problem, SlicingProblem) or not problem.is_standard:
            raise InputError(f"{source}: expected a slicing file or preset")
    return problem.file


class Template:
    def __init__(self, source: str, file: SlicingFile, recording: Recording) -> None:
        self.subchannels = recording.values.shape[2]
        if recording.is_wideband:
            self.subchannels = len(file.slices[0].users[0].gain_db)
            refuse_too_large(len(recording.users), self.subchannels)
        elif source in urban.ENVIRONMENTS:  # Its power and promised rates follow its size.
            file = getattr(urban, source)(subchannels=self.subchannels).file
        self.source, self.file, self._users = source, file, recording.users
        share_w = file.total_power_w / self.subchannels
        self.even_power_w = float(np.clip(share_w, file.min_power_w, file.max_power_w))
        self._slice_of_user = _slice_of_user(recording, file)
        rates = [itertools.cycle(user.desired_rate_mbps for user in s.users) for s in file.slices]
        self._desired_rate_mbps = [next(rates[at]) for at in self._slice_of_user]
        members = defaultdict(list)
        for user, at in enumerate(self._slice_of_user):
            members[at].append(user)
        self._members = dict(sorted(members.items()))

    def efficiency(self, gains_db: Floats) -> Floats:
        """Each user's mean over the sub-channels at the even power, in bit/s/Hz."""
        snr = 10 ** ((gains_db + snr_over_gain_db(self.file, self.even_power_w)) / 10)
        capped = np.minimum(np.log2(1 + snr), self.file.max_spectral_efficiency or np.inf)
        return capped.mean(axis=-1)

    def describe(self, efficiency: Floats) -> list[str]:
        promised_mbps = np.array([self.file.slices[at].min_rate_mbps for at in self._slice_of_user])
        rate_mbps = efficiency * self.file.subchannel_bandwidth_hz / 1e6
        needed = np.minimum(promised_mbps / np.maximum(rate_mbps, 1e-9), self.subchannels)
        share = np.median(needed.sum(axis=1)) / self.subchannels
        return [
            f"From the template {self.source}: all else, with "
            f"{counted(self.subchannels, 'sub-channel')} and {self.file.total_power_w:.4g} W",
            *(
                f"  Slice {self.file.slices[at].name!r}: {listed([self._users[u] for u in own])}"
                for at, own in self._members.items()
            ),
            "One user contests nothing: give more files, --user, or --stretches N."
            if len(self._users) == 1
            else f"The promised rates take {share:.0%} of the sub-channels in the median snapshot",
        ]

    def cell(self, gains_db: Floats, **fields: Any) -> SlicingFile:
        """`gains_db` has a row for each user, and one column if it is wideband."""
        gains = np.broadcast_to(gains_db, (len(gains_db), self.subchannels)).tolist()
        users = [
            {"desired_rate_mbps": rate_mbps, "gain_db": own}
            for rate_mbps, own in zip(self._desired_rate_mbps, gains, strict=True)
        ]
        slices = [
            dict(self.file.slices[at]) | {"users": [users[user] for user in own]}
            for at, own in self._members.items()
        ]
        return validate(SlicingFile, dict(self.file) | fields | {"slices": slices})


def _slice_of_user(recording: Recording, file: SlicingFile) -> list[int]:
    """Users join the slice that the table names, or else fill slices in the template's shares."""
    if recording.slices is None:
        places = [at for at, each in enumerate(file.slices) for _ in each.users]
        count = len(recording.users)
        return [places[user * len(places) // count] for user in range(count)]
    names = [each.name for each in file.slices]
    folded = [name.casefold() for name in names]
    for name in recording.slices:
        if name.casefold() not in folded:
            raise InputError(f"--slice: the template has an {unknown('slice', name, names)}")
    return [folded.index(name.casefold()) for name in recording.slices]
