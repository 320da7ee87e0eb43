"""Between k-space and coil images, and each coil's sensitivity by ESPIRiT (Uecker et al., 2014)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from qcnode.domain.errors import UnreadableError

MOST_COILS = 8
_LEAST_CALIBRATION, _MOST_CALIBRATION = 8, 24
_SIGNAL_ABOVE = 0.02
_INSIDE_ABOVE = 0.85
_AXES = (-2, -1)


def to_image(kspace: Tensor) -> Tensor:
    return _centred(torch.fft.ifft2(torch.fft.ifftshift(kspace, _AXES), norm="ortho"))


def to_kspace(image: Tensor) -> Tensor:
    return _centred(torch.fft.fft2(torch.fft.ifftshift(image, _AXES), norm="ortho"))


def _centred(values: Tensor) -> Tensor:
    shifted: Tensor = torch.fft.fftshift(values, _AXES)
    return shifted


def magnitude(coil_images: Tensor) -> Tensor:
    """The root of the sum of squares."""
    return torch.view_as_real(coil_images).square().sum(dim=(0, -1)).sqrt()


def compressed(kspace: Tensor) -> Tensor:
    """The strongest combinations of the coils of [coil, ky, kx]."""
    if len(kspace) <= MOST_COILS:
        return kspace
    flat = kspace.flatten(1)
    strongest: Tensor = torch.linalg.eigh(flat @ flat.mH).eigenvectors[:, -MOST_COILS:]
    return (strongest.mH @ flat).reshape(-1, *kspace.shape[1:])


def calibration_size(mask: Tensor) -> tuple[int, int]:
    """Of the largest block about the centre that was acquired in full."""
    sizes = range(_LEAST_CALIBRATION, _MOST_CALIBRATION + 1, 2)
    fitting = [
        (rows, columns)
        for rows in sizes
        for columns in sizes
        if rows <= len(mask) and columns <= mask.shape[1] and _middle(mask, rows, columns).all()
    ]
    if not fitting:
        raise UnreadableError(
            f"the middle {_LEAST_CALIBRATION} lines of k-space are not all there, "
            "so the coils' sensitivities cannot be estimated"
        )
    return max(fitting, key=lambda size: size[0] * size[1])


def sensitivities(kspace: Tensor, size: tuple[int, int]) -> Tensor:
    """Of unit norm where there is signal and zero elsewhere, with the image's smooth phase."""
    block, shape = _middle(kspace, *size), kspace.shape[1:]
    rows, columns = (torch.hann_window(count + 2, periodic=False)[1:-1] for count in size)
    blurred = to_image(_padded(block * rows[:, None] * columns, shape))
    maps = blurred / magnitude(blurred).clamp_min(1e-12)
    if len(kspace) == 1:
        return maps

    # Starting from the blurred image, the power method keeps that image's phase.
    projector = _projector(block, shape)
    for _ in range(12):
        maps = (projector * maps).sum(dim=1)
        eigenvalue = magnitude(maps)
        maps = maps / eigenvalue.clamp_min(1e-12)
    return maps * (eigenvalue > _INSIDE_ABOVE)


def _projector(block: Tensor, shape: torch.Size) -> Tensor:
    """For each pixel, the coil-by-coil matrix whose eigenvector of value 1 is the sensitivity."""
    coils, width = len(block), min(6, min(block.shape[1:]) // 3 + 1)
    patches = block.unfold(1, width, 1).unfold(2, width, 1).permute(1, 2, 0, 3, 4)
    _, strengths, kernels = torch.linalg.svd(patches.flatten(2).flatten(0, 1), full_matrices=False)
    kernels = kernels[strengths > _SIGNAL_ABOVE * strengths[0]].unflatten(1, (coils, width, width))
    # Their products are band-limited, so they are formed on a small grid and interpolated.
    small = to_image(_padded(kernels, torch.Size([2 * width] * 2)))
    products = to_kspace(torch.einsum("kayx,kbyx->abyx", small, small.conj()))
    return to_image(_padded(products, shape)).mul(2 * shape.numel() ** 0.5 / width)


def _middle(values: Tensor, rows: int, columns: int) -> Tensor:
    top, left = values.shape[-2] // 2 - rows // 2, values.shape[-1] // 2 - columns // 2
    return values[..., top : top + rows, left : left + columns]


def _padded(block: Tensor, shape: torch.Size) -> Tensor:
    margins = []
    for have, want in zip(block.shape[:-3:-1], shape[::-1], strict=True):
        before = want // 2 - have // 2
        margins += [before, want - have - before]
    return F.pad(block, margins)
