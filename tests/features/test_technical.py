import numpy as np
import pandas as pd
import pytest

from topicbraid.features.technical import technical_sets


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("mitochondrial", "MT-CO1 MT-ND4L mt-Cytb mt-Nd1 MT-TL1 MT.ATP6 GRCh38_MT-CYB mt:CoI mt:ATPase6"),
        ("ribosomal", "RPS6 RPL13A RPS4Y1 RPLP0 RPSA RPL36AL Rps27a Rpl22l1 mm10___Rpl3 Rps3a1 RpS15Aa RpL34b"),
        ("haemoglobin", "HBB HBA1 HBG2 HBQ1 Hba-a1 Hbb-bs Hbb-y"),
        ("stress", "FOS JUNB EGR1 HSPA1A DNAJB1 Hsp90aa1 Fosb"),
    ],
)
def test_technical_sets_hold_their_genes_and_no_lookalikes(name, members):
    lookalikes = "RPS6KA1 RPS6KB2 RPS19BP1 RPS10P7 RPL17-C18orf32 RPN2 RP11-290F20.3 MRPL3 HBEGF HBP1 HBS1L MT2A MTOR"
    symbols = [*members.split(), *lookalikes.split(), "MTRNR2L8", "FOSL2", "HSPG2"]
    by_id = pd.DataFrame({"gene_symbols": symbols}, index=[f"ENSG{number}" for number in range(len(symbols))])
    for features in by_id, pd.DataFrame(index=symbols):
        found = {
            kind: np.array(symbols)[mask].tolist() for kind, mask in technical_sets(features).items() if mask.any()
        }
        assert found == {name: members.split()}
