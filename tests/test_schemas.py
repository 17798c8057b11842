from scripts import schemas


def test_the_schemas_are_those_of_the_structs():
    stored = {path.name: path.read_bytes() for path in schemas.FOLDER.iterdir()}
    assert stored == schemas.generate(), "run `make schemas`"
