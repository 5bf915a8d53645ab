# Arguments: the chip definition's .rda, a directory of CEL files, and the output file.
suppressMessages(library(affy))
arguments <- commandArgs(TRUE)
package <- grep("cdf$", load(arguments[1]), value = TRUE)
files <- list.celfiles(arguments[2], full.names = TRUE)
run <- function() exprs(rma(ReadAffy(filenames = files, cdfname = package), verbose = FALSE))
seconds <- system.time(values <- run())[["elapsed"]]
writeBin(c(seconds, values[order(rownames(values), method = "radix"), ]), arguments[3])
