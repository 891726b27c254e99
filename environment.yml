name: texseg
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - numpy>=2.0
  - scipy>=1.13
  - numba>=0.61
  - pillow>=12.2
  - tifffile>=2026.3.3
  - imagecodecs>=2026.3.6
  - joblib>=1.4
  - pillow-heif>=1.1
  # larger than memory
  - dask-core>=2025.1
  - zarr>=3
  # notebooks
  - anywidget>=0.9
  - ipywidgets>=8.1
  - jupyterlab>=4
  - matplotlib-base>=3.9
  - pandas>=2.2
  - papermill>=2.6
  - pooch>=1.8
  - requests>=2.19
  - scikit-image>=0.25
  - scikit-learn>=1.6
  - tqdm>=4.66
  # tests
  - distributed>=2025.1
  - mypy>=1.13
  - nbval>=0.11
  - pytest>=8
  - ruff>=0.8
  # to install texseg itself
  - editables
  - hatchling
  - pip
