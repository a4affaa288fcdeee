"""Holds a reply to the contract's example for it."""


def assert_shape(actual, example, path="reply"):
    """Every key of the example must be there, with its JSON type. None allows anything; a list has one example."""
    if example is None:
        return
    numbers = (int, float)
    assert type(actual) is type(example) or (type(actual) in numbers and type(example) in numbers), (path, actual)
    if isinstance(example, dict):
        for key, value in example.items():
            assert key in actual, f"{path} lacks {key}"
            assert_shape(actual[key], value, f"{path}.{key}")
    elif isinstance(example, list) and example:
        assert actual, f"{path} is empty"
        for item in actual:
            assert_shape(item, example[0], f"{path}[]")
