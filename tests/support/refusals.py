import pytest

from apm_errors import ApmError


def refusal(function, *arguments, **options):
    """Give the error with which a call is refused."""
    with pytest.raises(ApmError) as raised:
        function(*arguments, **options)
    return raised.value
