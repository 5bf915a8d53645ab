# Exports the ALL study from Debian's r-bioc-all. Run in this folder: Rscript export.R
suppressMessages(library(ALL))
data(ALL)

write_tsv <- function(table, target) {
  write.table(table, target, sep = "\t", quote = FALSE, row.names = FALSE, na = "")
}

values <- round(exprs(ALL), 3)
write_tsv(data.frame(probe = rownames(values), values, check.names = FALSE),
          gzfile("expression.tsv.gz", compression = 9))

fields <- pData(ALL)
write_tsv(data.frame(sample = rownames(fields), lineage = substr(fields$BT, 1, 1),
                     stage = fields$BT, subtype = fields$mol.biol, sex = fields$sex,
                     age = fields$age),
          "samples.tsv")
