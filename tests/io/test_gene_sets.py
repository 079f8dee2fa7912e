import gzip

import pytest

import topicbraid as tb
from topicbraid.io.gene_sets import read_gene_sets


@pytest.mark.parametrize(
    "content",
    [
        b"one\thttp://x\tA\tB\ntwo\t\tNA\n",
        b"\xef\xbb\xbfone\tna\tA\tB\t\t\r\n\r\ntwo\tna\tNA \t\t\t\r\n",
        b"My sets\none\t\tA,1.0\tB,1.0\t\ntwo\t\tNA,1.0\t\n",
        '"one"\t"é"\t"A"\t"B"\r\n"two"\t""\t"NA"'.encode("utf-16"),
        gzip.compress(b"one\t\tA\tB\ntwo\t\tNA\n"),
    ],
    ids=["plain", "excel", "enrichr", "quoted", "gzip"],
)
def test_gmt_files_as_people_save_them(tmp_path, content):
    (tmp_path / "sets.gmt").write_bytes(content)
    assert read_gene_sets(tmp_path / "sets.gmt") == {"one": ["A", "B"], "two": ["NA"]}


@pytest.mark.parametrize(
    ("text", "message"), [("one,about,A,B\n", "parted by tabs"), ("one\t\tA\none\t\tB\n", "two different sets")]
)
def test_unsound_gmt_files_are_refused(tmp_path, text, message):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(tb.InputError, match=message):
        read_gene_sets([str(tmp_path / "sets.gmt")])


@pytest.mark.parametrize(("name", "about"), [("a.gmx", "T cells\tB cells"), ("a.GMX.txt", "\t"), ("a.txt", "na\tna")])
def test_gmx_has_a_set_in_each_column(tmp_path, name, about):
    (tmp_path / name).write_text(f"one\ttwo\n{about}\nA\tC\nB\n")
    assert read_gene_sets(tmp_path / name) == {"one": ["A", "B"], "two": ["C"]}
