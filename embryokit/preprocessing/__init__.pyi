from ._aligner import StackAligner as StackAligner
from ._aligner import align_stack as align_stack
from ._cropper import EmbryoCropper as EmbryoCropper
from ._cropper import crop_embryo as crop_embryo
from ._standardizer import ImageStandardizer as ImageStandardizer
from ._standardizer import standardize_image as standardize_image
