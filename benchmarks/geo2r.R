# What `degbench compare` does for GSE42872. Usage: Rscript geo2r.R SERIES_MATRIX
suppressMessages({library(GEOquery); library(limma)})
series <- getGEO(filename = commandArgs(TRUE), getGPL = FALSE)
fit <- eBayes(lmFit(series, cbind(1, grepl("Vemurafenib", series$title))))
write.table(topTable(fit, 2, number = Inf, confint = TRUE), "r.tsv", sep = "\t", quote = FALSE)
