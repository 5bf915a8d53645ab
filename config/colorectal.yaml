# Colorectal tumour against normal tissue, in three studies on three kinds of array.
# docs/walkthroughs.md explains the results. The sheets say which samples are compared.
datasets:
  GSE33126: # Callari et al. 2012; Illumina, nine patients
    source: GSE33126
    samples: colorectal/GSE33126.tsv
    contrasts:
      tumour: {by: condition, reference: normal, test: tumour, adjust_for: ["patient:pairs"]}
  GSE4183: # Galamb, Győrffy et al. 2008; Affymetrix HG-U133 Plus 2
    source: GSE4183
    samples: colorectal/GSE4183.tsv
    contrasts:
      tumour: {by: condition, reference: normal, test: tumour}
  GSE24550: # Sveen et al. 2011; Affymetrix exon array
    source: GSE24550
    platform: GPL5175
    samples: colorectal/GSE24550.tsv
    contrasts:
      tumour: {by: condition, reference: normal, test: tumour}

gene_sets: [hallmark]

replications:
  colorectal:
    contrasts: [GSE33126/tumour, GSE4183/tumour, GSE24550/tumour]
    forest_genes: [CA1, CA4, GUCA2B, AQP8, MMP7, MMP3, FOXQ1, MYC]
