from ._branches import column_names as column_names
from ._branches import covariates_of as covariates_of
from ._branches import image_branch as image_branch
from ._branches import image_steps as image_steps
from ._branches import joining_step as joining_step
from ._branches import other_branches as other_branches
from ._branches import with_covariates as with_covariates
from ._encoder import CovariateEncoder as CovariateEncoder
