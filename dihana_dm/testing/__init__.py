"""Dialog tests, and checks that a policy satisfies the contract of its protocol.

>>> from dihana_dm.testing import check_policy
>>> check_policy("nb")
"""

from dihana_dm.testing.conformance import ConformanceError, check_policy
from dihana_dm.testing.dialogs.cases import read_dialog_tests
from dihana_dm.testing.dialogs.runner import run_dialog_test

__all__ = ["ConformanceError", "check_policy", "read_dialog_tests", "run_dialog_test"]
