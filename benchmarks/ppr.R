# Usage: Rscript ppr.R FOLDER INPUTS OUTPUTS TERMS MAX_TERMS
# Reads and writes matrices in FOLDER as raw doubles, row by row. Only fit and predict are timed.
args <- commandArgs(trailingOnly = TRUE)
setwd(args[1])
sizes <- as.integer(args[-1])

read_matrix <- function(name, columns) {
  matrix(readBin(name, "double", file.size(name) / 8), ncol = columns, byrow = TRUE)
}
write_matrix <- function(values, name) writeBin(as.double(t(values)), name)

cpu_seconds <- function(work, at_least = 0.1) {
  now <- function() sum(proc.time()[c("user.self", "sys.self")])
  start <- now()
  calls <- 0
  repeat {
    result <- work()
    calls <- calls + 1
    spent <- now() - start
    if (spent >= at_least) return(list(result = result, seconds = spent / calls))
  }
}

x <- read_matrix("x", sizes[1])
y <- read_matrix("y", sizes[2])
x_test <- read_matrix("x_test", sizes[1])

fit <- cpu_seconds(function() ppr(x, y, nterms = sizes[3], max.terms = sizes[4]))
test <- cpu_seconds(function() predict(fit$result, x_test))

write_matrix(test$result, "on_test")
write_matrix(fitted(fit$result), "on_train")
write_matrix(c(fit$seconds, test$seconds), "seconds")
