# The real-noise benchmark on public pools. Run `Rscript bladder.R` in this directory first.
# GSE9750 and GSE24550 are read from a directory `shared` beside this clone; see docs/studies.md.
seed: 1
calibration: {enabled: false}

datasets:
  liver:
    source: GSE14520
    platform: GPL571
    contrasts:
      pools: {by: Tissue, reference: Liver Non-Tumor Tissue, test: Liver Tumor Tissue}
  cervix:
    source: ../../shared/data/GSE9750/expr.tsv.gz
    samples: ../../shared/data/GSE9750/samples.tsv
    contrasts:
      pools:
        by: Cell_Type
        reference: normal
        test: squamous cell carcinoma
        where: {Sample_Type: microdissection}
  colon:
    source: ../../shared/data/colorectal/GSE24550/expr.tsv.gz
    samples: ../../shared/data/colorectal/GSE24550/samples.tsv
    contrasts:
      pools: {by: tissue, reference: normal, test: tumour}
  bladder:
    source: data/bladder.csv
    samples: data/bladder_samples.csv
    contrasts:
      pools: {by: cancer, reference: [Normal, Biopsy], test: Cancer}
  leukaemia:
    source: ../example/expression.tsv.gz
    samples: ../example/samples.tsv
    contrasts:
      pools: {by: lineage, reference: B, test: T}

studies:
  noise_benchmark:
    methods: [limma_trend, moderated_welch, welch]
    designs: [two_groups, adjusted, f_test, slope, interaction]
    sizes: [[2, 2], [3, 3], [5, 5], [10, 10], [20, 20], [8, 3], [12, 4], [15, 3], [15, 5]]
    replicates: 60
    jobs: 2
