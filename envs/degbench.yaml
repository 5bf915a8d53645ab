# The jobs' environment under `--sdm conda`. A test keeps it in step with pyproject.toml.
# The libraries come from pip, as conda-forge lacks some for Python 3.14 and has others too old.
channels: [conda-forge]
dependencies:
  - python >=3.14
  - pip
  - pip:
      - charset-normalizer>=3.5
      - click>=8.5
      - filelock>=4.7
      - geoparse>=2.0.4
      - isal>=1.9
      - jinja2>=3.1
      - matplotlib>=3.11
      - numba>=0.68
      - numpy>=2.5
      - pandas>=3.1
      - platformdirs>=4.16
      - pyarrow>=27.0
      - pydantic>=2.14
      - python-calamine>=0.12
      - pyyaml>=6.0
      - rdata>=1.1
      - requests>=2.34
      - scipy>=1.18
      - six>=1.17
      - statsmodels>=0.15
      - tqdm>=4.70
      - urllib3>=2.8
