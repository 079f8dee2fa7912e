from ._project import log_likelihood as log_likelihood
from ._project import project as project
from ._sweep import fit as fit
from ._sweep import fit_models as fit_models
from ._sweep import sweep as sweep
from ._sweep import warn_about_fits as warn_about_fits
from .fit_options import FitOptions as FitOptions
from .fit_options import check_ks as check_ks
