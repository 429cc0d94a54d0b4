"""Hybrid code networks, after Lee and Shalyminov. They need torch, which the extra `neural` has."""

# ruff: noqa: E402

from dihana_dm.errors import import_optional

import_optional("torch", "neural")

from dihana_dm.policies.neural.ae_hcn import AeHcn, AeHcnCnn, AeHcnIndep
from dihana_dm.policies.neural.hcn import Hcn
from dihana_dm.policies.neural.plus import HcnPlus
from dihana_dm.policies.neural.reconstruction import Reconstruction
from dihana_dm.policies.neural.settings import Settings

__all__ = ["AeHcn", "AeHcnCnn", "AeHcnIndep", "Hcn", "HcnPlus", "Reconstruction", "Settings"]
