"""The errors that the package raises on purpose."""


class Error(Exception):
    """The base of every error that names a fault in what the caller gave."""


class CompileError(Error):
    """A program, or an option for it, cannot be compiled."""


class InputError(Error):
    """The arguments of a call do not fit the compiled program."""


class ArtifactError(Error):
    """A `.strt` file cannot be read or written."""


class RefusedPlan(Error):
    """TensorRT does not load a plan on this GPU."""
