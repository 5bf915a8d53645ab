# Each request is a line: `edgeR` or `DESeq2`, the two group sizes, and the counts, gene by gene.
# The reply is a line with each gene's FDR, by the package's defaults.
suppressMessages({library(edgeR); library(DESeq2)})
input <- file("stdin", "r")
while (length(request <- scan(input, "", nlines = 1, quiet = TRUE))) {
  group <- factor(rep(1:2, as.integer(request[2:3])))
  counts <- matrix(as.integer(request[-(1:3)]), ncol = length(group), byrow = TRUE)
  if (request[1] == "edgeR") {
    design <- model.matrix(~group)
    fit <- glmQLFit(estimateDisp(calcNormFactors(DGEList(counts)), design), design)
    fdr <- p.adjust(glmQLFTest(fit)$table$PValue, "BH")
  } else {
    dataset <- DESeqDataSetFromMatrix(counts, data.frame(group), ~group)
    fdr <- results(DESeq(dataset, quiet = TRUE), alpha = 0.05)$padj
  }
  cat(replace(fdr, is.na(fdr), 1), "\n")
  flush(stdout())
}
