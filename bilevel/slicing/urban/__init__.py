"""The presets `uma` and `umi`: urban macro and micro cells after 3GPP TR 38.901."""

from bilevel.slicing.urban.channel import ENVIRONMENTS
from bilevel.slicing.urban.parameters import Parameters
from bilevel.slicing.urban.presets import uma, umi

__all__ = ["ENVIRONMENTS", "Parameters", "uma", "umi"]
