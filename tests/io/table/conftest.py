import pytest

import topicbraid as tb


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="t.txt", metadata=None, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if metadata:
            (tmp_path / "m.csv").write_text(metadata)
        return tb.read(tmp_path / name, metadata=metadata and tmp_path / "m.csv", **options)

    return write_and_read
