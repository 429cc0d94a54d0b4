"""`blend`, the default policy: training counts, smoothed toward an ensemble of small networks.

`history` summarizes the dialog, `features` describes a turn and `encoding` maps features to
indices. `training` fits one `network` to a `dataset`, `ensemble` combines several networks, and
`policy` scores answers.
"""
