# Makes the R objects that tests/io/test_r_objects.py reads. Run it in this folder, with `Rscript objects.R`:
# once with SeuratObject 5, and once with SeuratObject 4, phyloseq and SingleCellExperiment.
suppressMessages({library(Matrix); library(SeuratObject)})
save <- function(x, name, ...) saveRDS(x, paste0(name, ".rds"), ...)

# Feature g has (g * s) %% 7 counts in sample s.
counts <- outer(1:5, 1:6) %% 7
counts[2, 3] <- 0
dimnames(counts) <- list(c("CD3E", "LYZ", "NKG7", "MT-CO1", "Zo\u00eb"), paste0("s", 1:6))
sparse <- as(counts, "CsparseMatrix")
places <- matrix(1:12 / 2, 6, dimnames = list(colnames(counts), c("UMAP_1", "UMAP_2")))
proteins <- rbind(CD4 = 101:106, CD8 = 201:206)
colnames(proteins) <- colnames(counts)
metadata <- data.frame(
  row.names = colnames(counts),
  visit = factor(c("pre", "post", NA, "pre", "post", "pre"), c("pre", "post"), ordered = TRUE),
  site = factor(c(3, 1, 2, 3, 1, 2), c(3, 2, 1)),
  code = c("007", "NA", NA, "1.10", iconv("\u00e9", "UTF-8", "latin1"), "007"),
  age = c(NA, 31:35),
  ill = c(TRUE, NA, FALSE, TRUE, TRUE, FALSE),
  day = as.Date("2024-01-30") + c(0:4, NA),
  time = as.POSIXct("2024-03-30 23:30", tz = "Europe/Paris") + 0:5 * 7200,
  number = as.character(c(1, 2.5, 100000, 123456, NA, 0.1 + 0.2))
)

seurat <- function() {
  x <- CreateSeuratObject(sparse, meta.data = metadata)
  x[["ADT"]] <- CreateAssayObject(proteins)
  x[["integrated"]] <- CreateAssayObject(data = counts - 0.5)
  x[["umap"]] <- CreateDimReducObject(places, key = "UMAP_", assay = "RNA")
  x[["RNA"]] <- AddMetaData(x[["RNA"]], setNames(11:15, rownames(counts)), "length")
  spots <- data.frame(x = 6:1, y = 16:11, cell = rev(colnames(counts)))
  x[["slide"]] <- CreateFOV(spots, type = "centroids", assay = "RNA")
  Idents(x) <- factor(c("T", "B", "T", "B", "T", "T"), c("T", "B"))
  DefaultAssay(x) <- "integrated"
  x
}

if (packageVersion("SeuratObject") >= "5") {
  x <- seurat()
  save(x, "seurat5")
  x[["RNA"]] <- split(x[["RNA"]], c("a", "b", "a", "b", "b", "a"))
  save(x, "seurat5_split")
  save(merge(CreateSeuratObject(sparse[1:3, 1:2]), CreateSeuratObject(sparse[5:2, 3:6])), "seurat5_merged")
  both <- list(`Gene Expression` = sparse, `Antibody Capture` = as(proteins, "CsparseMatrix"))
  save(CreateSeuratObject(both), "seurat5_two_types")
} else {
  suppressMessages({library(phyloseq); library(SingleCellExperiment)})
  save(seurat(), "seurat4")

  ranks <- cbind(Kingdom = "Bacteria", Genus = c("Blautia", NA, "Dorea", "Blautia", "Listeria"))
  rownames(ranks) <- rownames(counts)
  sequences <- Biostrings::DNAStringSet(setNames(rep("ACGT", 5), rownames(counts)))
  ps <- phyloseq(otu_table(t(counts), FALSE), sample_data(metadata[6:1, ]), tax_table(ranks), sequences)
  save(ps, "phyloseq")
  save(ps, "phyloseq_ascii", ascii = TRUE)
  save(otu_table(counts, TRUE), "otu_table")
  save(metadata, "metadata", version = 2)
  base::save(ps, counts, metadata, file = "workspace.RData")

  described <- DataFrame(metadata, run = Rle(c("x", "y"), c(2, 4)), nested = I(as.list(1:6)))
  x <- SummarizedExperiment(list(tpm = counts / 3, counts = as.data.frame(counts)), ranks, colData = described)
  # Functions are stored with their byte code and environments, as in a DESeqDataSet.
  metadata(x) <- list(compiler::cmpfun(function(a, ...) for (i in a) i), lm, as.environment("package:stats"), y ~ x)
  save(x, "experiment", compress = "xz")
  x <- SingleCellExperiment(list(logcounts = log1p(sparse), counts = sparse), rowData = ranks, colData = metadata,
    reducedDims = list(UMAP = places), altExps = list(ADT = SummarizedExperiment(list(counts = proteins))))
  save(x, "single_cell", compress = "bzip2")
  # TreeSummarizedExperiment extends the class in this way.
  Tree <- setClass("TreeSummarizedExperiment", contains = "SingleCellExperiment", representation(rowTree = "ANY"))
  save(Tree(x, rowTree = list(phylo = ape::stree(5))), "tree")
  counts(x) <- log1p(DelayedArray::DelayedArray(counts))
  save(x, "delayed")
  ranges <- GRanges("chr1", IRanges(1:5, width = 9, names = rownames(counts)), Genus = ranks[, "Genus"])
  save(SummarizedExperiment(list(as(sparse, "TsparseMatrix")), rowRanges = ranges, colData = metadata), "ranged")
  save(list(rows = as(sparse, "RsparseMatrix"), dense = Matrix(counts, sparse = FALSE), table = as.table(counts)), "matrices")
  save(Biobase::ExpressionSet(counts), "expression_set")
}
