# papers.yaml on Jeanmougin's own data: five cohorts from ArrayExpress, and the whole Latin square.
#   ./run --configfile config/papers_cohorts.yaml
#
# The paper gives neither accessions nor the SDRF's columns, so two things are open:
# - Only E-TABM-36 has good evidence. `expected_author` refuses a record of other authors.
# - Each contrast in <angle brackets> is a placeholder. Replace its {…} by the matching line of
#     degbench inspect ACCESSION --no-values
#   Until then that contrast fails with the same lines, and everything else runs.
seed: 1
calibration: {enabled: false} # it is no part of the papers

datasets:
  colorectal: # Hirakawa's own data
    source: GSE2509
    platform: GPL96
    contrasts:
      metastasis: {by: title, reference: "SW480*", test: "SW620*"}

  # The paper does not state these cohorts' preprocessing. RMA is an assumption.
  lymphoid:
    source: E-TABM-117 # unconfirmed
    expected_author: Lamant
    use_raw_data: true
    contrasts:
      stage: {by: <disease stage>, reference: <early>, test: <advanced>}
  liver:
    source: E-TABM-36
    expected_author: Boyault
    use_raw_data: true
    contrasts:
      tp53: {by: <TP53 mutation>, reference: <wild type>, test: <mutated>}
  head_and_neck:
    source: E-TABM-302 # unconfirmed
    expected_author: Rickman
    use_raw_data: true
    contrasts:
      sex: {by: <sex in the head and neck cohort>, reference: <female>, test: <male>}
  leukaemia:
    source: E-MEXP-313 # unconfirmed
    expected_author: Soulier
    use_raw_data: true
    contrasts:
      sex: {by: <sex in the leukaemia cohort>, reference: <female>, test: <male>}
  breast:
    source: E-TABM-43 # unconfirmed
    expected_author: Bertheau
    use_raw_data: true
    contrasts:
      esr1: {by: <ESR1 expression>, reference: <negative>, test: <positive>}

  # The whole Affymetrix HG-U133A Latin square. A directory or tar of its 42 CEL files works too.
  latin_square: {source: SpikeIn}

# `extra_replicates` are for the cells in which the default count leaves a claim inconclusive.
studies:
  ranking_simulation:
    extra_replicates:
      - {model: constant, changed: 40, factor: 8} # H4, H10
      - {model: random, changed: 40, size: 5, factor: 8} # H3
  fdr_simulation:
    extra_replicates:
      - {model: constant, changed: 400, size: 3, factor: 10} # H5
      - {model: constant, changed: 40, size: 10, factor: 4} # H7
  cutoff_table:
    data: [colorectal/metastasis]
  gene_lists:
    data: [lymphoid/stage, liver/tp53, head_and_neck/sex, leukaemia/sex, breast/esr1]
  power_simulation:
    extra_replicates:
      - {size: 5, factor: 10} # J2, J6, Table 3
      - {model: M1, size: 100, factor: 5} # J5
      - {model: M2, size: 100, factor: 5} # Table 3
  power_sensitivity: {}
  spike_in:
    data: [latin_square]
  resampling:
    data: [breast/esr1]
  run_times: {}
