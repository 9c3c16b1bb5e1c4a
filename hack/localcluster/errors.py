"""The error that the command line shows without a traceback."""


class ClusterError(Exception):
    """The cluster could not be started, found or changed."""
