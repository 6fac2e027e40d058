# Writes lavaan_reference.csv. Arguments: the Holzinger-Swineford and political democracy data of semopy, as CSV.
library(lavaan)
models <- list(
  holzinger39 = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9",
  political_democracy = "ind60 =~ x1 + x2 + x3; dem60 =~ y1 + y2 + y3 + y4; dem65 =~ y5 + y6 + y7 + y8
    dem60 ~ ind60; dem65 ~ ind60 + dem60; y1 ~~ y5; y2 ~~ y4 + y6; y3 ~~ y7; y4 ~~ y8; y6 ~~ y8"
)
reference <- function(name, file) {
  fit <- sem(models[[name]], read.csv(file))
  estimates <- parameterEstimates(fit)[c("lhs", "op", "rhs", "est", "se")]
  estimates[c("std", "std_se")] <- standardizedSolution(fit)[c("est.std", "se")]
  indices <- head(modindices(fit, sort. = TRUE)[c("lhs", "op", "rhs", "mi", "epc")], 20)
  cbind(data = name, merge(estimates, indices, all = TRUE))
}
table <- do.call(rbind, Map(reference, names(models), commandArgs(TRUE)))
table[-(1:4)] <- round(table[-(1:4)], 5)
write.csv(table, "lavaan_reference.csv", row.names = FALSE, quote = FALSE, na = "")
