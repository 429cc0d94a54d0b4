"""Calls that span several domains.

The register holds the active domain's fields alone, and `tracker` suspends the others. So the
policy, the guard, the transactions and a backend see a call with one domain. `routing` decides
which domain a turn is about, `utterances` corrects an NLU's choice of domain, `carry_over` and
`phrases` pass values between domains, and `offers` searches each domain's own database.
"""
