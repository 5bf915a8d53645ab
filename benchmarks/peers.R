# Times R's packages on values.f64 (genes by samples), and saves their results beside it.
# Usage: Rscript peers.R REFERENCE_SAMPLES TEST_SAMPLES
suppressMessages({library(limma); library(genefilter); library(samr)})
sizes <- as.integer(commandArgs(TRUE))
x <- matrix(readBin("values.f64", "double", file.size("values.f64") / 8), ncol = sum(sizes))
group <- rep(1:2, sizes)
design <- cbind(1, group == 2)

peers <- list(
  rowttests = function() rowttests(x, factor(group))$p.value,
  limma = function() eBayes(lmFit(x, design))$p.value[, 2],
  quantile = function() normalizeQuantiles(x),
  samr = function() {
    capture.output(fit <- samr(list(x = x, y = group, logged2 = TRUE), nperms = 100,
                               resp.type = "Two class unpaired"))
    samr.pvalues.from.perms(fit$tt, fit$ttstar)
    fit$tt
  }
)

for (name in names(peers)) {
  writeBin(as.vector(peers[[name]]()), paste0(name, ".f64"))
  times <- c()
  while (length(times) < 3 || sum(times) < 1) {
    start <- Sys.time()
    peers[[name]]()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  writeLines(format(median(times), digits = 6), paste0(name, ".seconds"))
}
