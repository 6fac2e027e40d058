# conda env create -f environment.yml
name: ltrnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      # The same tested versions that `make` installs, with JupyterLab.
      - --constraint constraints.txt
      - --editable .[lab]
