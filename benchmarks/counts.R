# Arguments: a table of counts, a sample sheet, `voom` or `deseq2`, and the output file.
arguments <- commandArgs(TRUE)
suppressMessages(library(edgeR))
if (arguments[3] == "deseq2") suppressMessages(library(DESeq2))
group <- factor(read.delim(arguments[2])$group)
seconds <- system.time({
  counts <- DGEList(as.matrix(read.delim(arguments[1], row.names = 1)))
  design <- model.matrix(~group)
  counts <- counts[filterByExpr(counts, design), , keep.lib.sizes = FALSE]
  if (arguments[3] == "voom") {
    fit <- eBayes(lmFit(voom(calcNormFactors(counts), design), design))
    genes <- topTable(fit, coef = 2, number = Inf, confint = TRUE)
  } else {
    dataset <- DESeqDataSetFromMatrix(round(counts$counts), data.frame(group), ~group)
    genes <- results(DESeq(dataset, quiet = TRUE))
  }
})[["elapsed"]]
write.table(genes, arguments[4], sep = "\t", col.names = NA)
writeLines(format(seconds), paste0(arguments[4], ".seconds"))
