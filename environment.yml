name: texseg
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - numpy>=2.0
  - scipy>=1.13
  - numba>=0.61
  - pillow>=11
  - tifffile
  - imagecodecs
  - contourpy
  # notebooks
  - ipywidgets>=8.1
  - jupyterlab>=4
  - matplotlib-base>=3.9
  - pandas>=2.2
  - papermill>=2.6
  - scikit-image>=0.25
  # tests
  - mypy
  - nbval>=0.11
  - pytest
  - ruff
  # to install texseg itself
  - editables
  - hatchling
  - pip
