"""Out-of-domain detection that trains on in-domain text only, with the standard library."""

from dihana_dm.policies.out_of_domain.delexicalization import is_open_ended
from dihana_dm.policies.out_of_domain.detector import OutOfDomainDetector

__all__ = ["OutOfDomainDetector", "is_open_ended"]
