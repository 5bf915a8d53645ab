# The studies of both papers: ./run --configfile config/papers.yaml
# Add hirakawa2008, jeanmougin2010 or simulations to run a part. Hirakawa's settings are the published
# ones. Most of Jeanmougin's are our assumptions, and stand-ins replace the cohorts: see docs/studies.md.
seed: 1
calibration: {enabled: false} # it is no part of the papers

datasets:
  colorectal: # Hirakawa's own data
    source: GSE2509
    platform: GPL96
    contrasts:
      metastasis: {by: title, reference: "SW480*", test: "SW620*"}

  # Stand-ins for Jeanmougin's five cohorts, with the same kinds of contrast.
  lymphoma:
    source: GSE4475
    platform: GPL96
    contrasts:
      stage: {by: AnnArbor.Stage, reference: [I, II], test: [III, IV]}
  breast_p53:
    source: GSE4922
    platform: GPL96
    contrasts:
      p53: {by: "p53 seq mut status (p53+=mutant; p53-=wildtype)", reference: p53-, test: p53+}
  lung:
    source: GSE10072
    platform: GPL96
    contrasts: # tumours only, as patients repeat
      sex: {by: Gender, reference: Female, test: Male, where: {source: Adenocarcinoma of the Lung}}
  leukaemia:
    source: GSE4698
    platform: GPL96
    contrasts:
      sex: {by: Sex, reference: female, test: male}
  breast_er:
    source: GSE25055
    platform: GPL96
    contrasts:
      er: {by: er_status_ihc, reference: "N", test: P}

  # Two subsets of the Affymetrix HG-U133A Latin square. papers_cohorts.yaml uses all of it.
  latin_square_500: {source: spkTools, normalize: none} # all 42 arrays, 500 probe sets
  latin_square_22300: {source: SpikeInSubset, normalize: none} # 6 arrays, all probe sets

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
    data: [lymphoma/stage, breast_p53/p53, lung/sex, leukaemia/sex, breast_er/er]
  power_simulation:
    extra_replicates:
      - {size: 5, factor: 10} # J2, J6, Table 3
      - {model: M1, size: 100, factor: 5} # J5
      - {model: M2, size: 100, factor: 5} # Table 3
  power_sensitivity: {}
  spike_in:
    data: [latin_square_500, latin_square_22300]
  resampling:
    data: [breast_er/er]
  run_times: {}
