"""What `read` returns can be saved by anndata, and comes back the same."""

import datetime

import anndata
import pandas as pd
import pytest
from count_files import csv, random_table

import topicbraid as tb

COLUMNS = {
    "date": pd.to_datetime(["2024-01-31", "2023-12-05"]),
    "moment": pd.to_datetime(["2024-01-31 08:30:00", "2024-01-31 00:00:00"]),
    "zoned": pd.to_datetime(["2024-01-31 08:30", "2024-02-01 09:00"], utc=True),
    "day": [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)],
    "nullable": pd.array(["a", "b"], dtype="string"),
    "levels": pd.Categorical(pd.array(["a", "b"], dtype="string")),
    "flag": [True, False],
    "mixed": [1, "x"],
    "empty": [None, None],
}


@pytest.mark.filterwarnings("ignore:1 sample of the counts had no row")
@pytest.mark.parametrize("method", ["write_h5ad", "write_zarr"])
def test_columns_survive_a_file(tmp_path, method):
    csv(random_table(0, 3), tmp_path / "a.csv")
    adata = tb.read(tmp_path / "a.csv", metadata=pd.DataFrame(COLUMNS, ["s0", "s1"]))
    assert [adata.obs[name].dtype.kind for name in list(COLUMNS)[:4]] == ["M"] * 4
    getattr(adata[:, 1:].copy(), method)(tmp_path / "saved")
    pd.testing.assert_frame_equal(tb.read(tmp_path / "saved").obs, adata.obs, check_dtype=False)
    if method == "write_h5ad":
        assert anndata.read_h5ad(tmp_path / "saved").obs["date"].tolist()[:2] == ["2024-01-31", "2023-12-05"]


def test_nullable_labels(tmp_path):
    table = random_table()
    adata = anndata.AnnData(table)
    adata.obs_names, adata.var_names = table.index.astype("string"), table.columns.astype("string")
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(tmp_path / "a.h5ad")
    tb.read(tmp_path / "a.h5ad").write_h5ad(tmp_path / "b.h5ad")
    assert tb.read(tmp_path / "b.h5ad").obs_names.tolist() == table.index.tolist()
