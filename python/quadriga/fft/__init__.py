"""Fourier transforms of any length, with the names and conventions of `numpy.fft` and `scipy.fft`.

The functions take anything that `asarray` does, and give Quadriga's arrays. They keep single
precision, and take integers as float64. A transform runs when its result is needed, together with
the formulas before and after it.

The module is also a backend of `scipy.fft`, which then takes and gives NumPy's arrays::

    with scipy.fft.set_backend(quadriga.fft):
        spectrum = scipy.fft.fft2(image)

    scipy.fft.register_backend(quadriga.fft)  # or for the whole process
"""

from quadriga.fft import _backend
from quadriga.fft._frequencies import fftfreq, fftshift, ifftshift, next_fast_len, rfftfreq
from quadriga.fft._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

__ua_domain__ = "numpy.scipy.fft"
__ua_function__ = _backend.call
