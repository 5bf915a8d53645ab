# Exports Bioconductor's bladderbatch (Debian: r-bioc-bladderbatch) for noise.yaml.
# Usage, in this directory: Rscript bladder.R
suppressMessages({library(Biobase); library(bladderbatch)})
data(bladderdata)
dir.create("data", showWarnings = FALSE)
write.csv(exprs(bladderEset), "data/bladder.csv")
write.csv(data.frame(sample = sampleNames(bladderEset), cancer = bladderEset$cancer),
          "data/bladder_samples.csv", row.names = FALSE)
