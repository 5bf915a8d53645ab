# Times limma with duplicateCorrelation on values.f64 (genes by samples), and saves its t.
# Usage: Rscript random_blocks.R SAMPLES
suppressMessages(library(limma))
count <- as.integer(commandArgs(TRUE))
x <- matrix(readBin("values.f64", "double", file.size("values.f64") / 8), ncol = count)
design <- cbind(1, seq_len(count) > count / 2)
block <- ceiling(seq_len(count) / 2)
seconds <- system.time({
  correlation <- duplicateCorrelation(x, design, block = block)$consensus.correlation
  fit <- eBayes(lmFit(x, design, block = block, correlation = correlation))
})[["elapsed"]]
writeBin(as.vector(fit$t[, 2]), "blocks.f64")
writeLines(format(seconds), "blocks.time")
