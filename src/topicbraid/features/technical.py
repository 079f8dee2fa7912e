"""Genes whose counts often reflect how cells were handled, by their symbols in humans, mice and flies."""

import numpy as np
import pandas as pd

from .display_names import symbols

_IMMEDIATE_EARLY = "FOSB?|JUN[BD]?|EGR1|ATF3|IER[23]|ZFP36|DUSP1|NR4A1|SOCS3|BTG2|PPP1R15A|CYR61|CCN1"
_HEAT_SHOCK = "HSPA1[AB]|HSPA[68]|HSP90A[AB]1|HSP[BDEH]1|DNAJA1|DNAJB[14]|BAG3"

# Each pattern must match a whole symbol: a prefix alone would take in RPS6KA1 (a kinase), HBEGF (a growth factor),
# MT2A (a metallothionein) and the pseudogenes. R turns a hyphen into a dot.
PATTERNS = {
    "mitochondrial": r"MT[-._](?:ND[1-6]|ND4L|CO[1-3]|ATP[68]|CYT?B|RNR[12]|T[A-Z][12]?)|MT:.+",
    "ribosomal": r"RP[LS]-?\d{1,2}(?:A[1ABL]?|B|L1?|X|Y[12])?|RPLP[012]|RPSA|FAU|UBA52",
    "haemoglobin": r"HB(?:A[12]|B|D|E1|G[12]|M|Q1[AB]?|Z|A[-._](?:A[12]|X)|B[-._](?:B[ST12]|BH[012]|Y))",
    "stress": f"{_IMMEDIATE_EARLY}|{_HEAT_SHOCK}",
}
# Cell Ranger puts the genome's name first when a reference has several, as in "mm10___Rpl3".
_GENOME = r"(?:(?:GRC[HM]|HG|MM)\d+[-_]+)?"


def technical_sets(features: pd.DataFrame) -> dict[str, np.ndarray]:
    """A mask over ``features`` for each built-in set, found by symbol in any letter case."""
    names = pd.Series(symbols(features).to_numpy(), dtype=object).str.upper()
    return {
        name: names.str.fullmatch(f"{_GENOME}(?:{pattern})", na=False).to_numpy(dtype=bool)
        for name, pattern in PATTERNS.items()
    }
