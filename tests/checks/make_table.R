# Writes gene tables as a paper would: Rscript make_table.R DIRECTORY
# DIRECTORY holds cases.tsv, and NAME.tsv and NAME.samples.tsv for each series that it names.
suppressMessages(library(limma))
setwd(commandArgs(TRUE)[1])
read <- function(name, ...) read.delim(name, check.names = FALSE, na.strings = NULL, ...)
cases <- read("cases.tsv", colClasses = "character")
series <- sapply(unique(cases$series), simplify = FALSE, function(name) {
  read(paste0(name, ".tsv"), colClasses = c(probe = "character", symbol = "character"))
})

preprocess <- function(x, case) {
  if (case$normalize == "quantile_before_log") x <- normalizeQuantiles(x)
  x <- switch(case$transform, log2 = log2(x), log2p1 = log2(x + 1), x)
  if (case$normalize == "quantile") x <- normalizeQuantiles(x)
  if (case$normalize == "median") x <- sweep(x, 2, apply(x, 2, median))
  x
}

test_genes <- function(x, is_test, method) {
  if (method %in% c("welch", "anova", "wilcoxon")) {
    test <- switch(method, wilcoxon = function(a, b) suppressWarnings(wilcox.test(a, b)),
                   function(a, b) t.test(a, b, var.equal = method == "anova"))
    p <- apply(x, 1, function(row) tryCatch(test(row[is_test], row[!is_test])$p.value, error = function(e) NA))
    change <- rowMeans(x[, is_test]) - rowMeans(x[, !is_test])
    return(data.frame(logFC = change, P.Value = p, adj.P.Val = p.adjust(p, "BH")))
  }
  fit <- lmFit(x, cbind(1, is_test))
  if (method == "treat") return(topTreat(treat(fit, lfc = 1), 2, number = Inf, sort.by = "none"))
  fit <- eBayes(fit, trend = method == "limma_trend", robust = method == "limma_robust")
  topTable(fit, 2, number = Inf, sort.by = "none")
}

select_probes <- function(symbols, scores) {
  rows <- order(-scores)
  rows[!duplicated(symbols[rows]) & symbols[rows] != ""]
}

for (row in seq_len(nrow(cases))) {
  case <- cases[row, ]
  table <- series[[case$series]]
  samples <- read(paste0(case$series, ".samples.tsv"), colClasses = "character")
  samples <- samples[samples$sample != case$excluded_sample, ]
  is_moved <- samples$sample == case$relabelled_sample
  samples$group[is_moved] <- ifelse(samples$group[is_moved] == "test", "reference", "test")
  if (case$normalized_samples == "compared") samples <- samples[samples$group != "", ]
  x <- preprocess(as.matrix(table[samples$sample]), case)[, samples$group != ""]
  is_test <- samples$group[samples$group != ""] == ifelse(case$direction == "reversed", "reference", "test")
  ids <- if (case$collapse == "") table$probe else table$symbol
  if (case$collapse == "mean before the test") {
    x <- avereps(x[ids != "", ], ids[ids != ""])
    ids <- rownames(x)
  } else if (case$collapse == "highest mean before the test") {
    rows <- select_probes(ids, rowMeans(x))
    x <- x[rows, ]
    ids <- ids[rows]
  }
  genes <- cbind(ID = ids, test_genes(unname(x), is_test, case$method))
  if (case$collapse == "lowest p-value") genes <- genes[select_probes(ids, -genes$P.Value), ]
  if (case$collapse == "highest mean") genes <- genes[select_probes(ids, rowMeans(x)), ]
  genes <- genes[order(genes$P.Value), ]
  genes <- head(genes, max(50, sum(genes$adj.P.Val < 0.05, na.rm = TRUE)))
  p <- function(x) ifelse(x < 0.001, "<0.001", sprintf("%.3f", x))
  printed <- with(genes, switch(case$style,
    limma = data.frame(ID, logFC = round(logFC, 3), P.Value = signif(P.Value, 3), adj.P.Val = signif(adj.P.Val, 3)),
    ratio = data.frame(ID, "Fold change" = round(2^logFC, 2), "p-value" = signif(P.Value, 2), check.names = FALSE),
    signed = data.frame(ID, FC = round(sign(logFC) * 2^abs(logFC), 2), P = p(P.Value), FDR = p(adj.P.Val)),
    p_only = data.frame(ID, pval = signif(P.Value, 3))))
  write.csv(printed, paste0("table", row, ".csv"), row.names = FALSE)
}
