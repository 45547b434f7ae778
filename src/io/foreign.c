#include "io/foreign.h"

#include <fnmatch.h>
#include <stdio.h>

/* In these, `f` is the file's name. */
#define TO_CSV(modules, table) "import " modules "; " table ".to_csv('out.csv', index=False)"
#define TO_NPY(modules, array) "import numpy" modules "; numpy.save('out.npy', " array ")"
#define BY_NETWORKX(graph) TO_CSV("networkx as nx", "nx.to_pandas_edgelist(" graph ")")
#define BY_PILLOW TO_NPY(", PIL.Image", "PIL.Image.open(f).convert('F')")
#define NAME_IT " (put the array's name for NAME)"

typedef struct foreign {
    const char *mark; /* a binary file's first bytes, or a pattern for a text's first lines */
    const char *title, *python;
} foreign;

static const foreign told[] = {
    [FOREIGN_WORKBOOK] = {NULL, "a spreadsheet's workbook", TO_CSV("pandas", "pandas.read_excel(f)")},
    [FOREIGN_ARRAYS] = {NULL, "a .npz file of several arrays" NAME_IT, TO_NPY("", "numpy.load(f)['NAME']")},
    [FOREIGN_SPARSE] = {NULL, "a sparse matrix",
                        TO_NPY(", scipy.sparse", "scipy.sparse.load_npz(f).toarray()")},
    [FOREIGN_OCTAVE] = {NULL, "Octave's text, with more than one plain matrix",
                        TO_NPY("", "numpy.loadtxt(open(f).read().split('# name:')[1].splitlines()[1:])")}};

static const foreign binaries[] = {
    {"PAR1\x15", "Parquet", TO_CSV("pandas", "pandas.read_parquet(f)")},
    {"ARROW1", "Arrow or Feather", TO_CSV("pandas", "pandas.read_feather(f)")},
    {"\xd0\xcf\x11\xe0", "a spreadsheet's workbook", TO_CSV("pandas", "pandas.read_excel(f)")},
    {"\x89HDF", "HDF5 or NetCDF-4" NAME_IT, TO_NPY(", h5py", "h5py.File(f)['NAME']")},
    {"CDF\1", "NetCDF" NAME_IT, TO_NPY(", xarray", "xarray.open_dataset(f)['NAME']")},
    {"CDF\2", "NetCDF" NAME_IT, TO_NPY(", xarray", "xarray.open_dataset(f)['NAME']")},
    {"MATLAB 5.0 MAT", "a MATLAB file" NAME_IT,
     "import numpy, scipy.io, scipy.sparse as sp; a = scipy.io.loadmat(f)['NAME']; "
     "sp.save_npz('out.npz', a) if sp.issparse(a) else numpy.save('out.npy', a)"},
    {"MATLAB 7.3 MAT", "a MATLAB file" NAME_IT, TO_NPY(", h5py", "h5py.File(f)['NAME'][:].T")},
    {"\x89PNG", "a PNG picture", BY_PILLOW},
    {"\xff\xd8\xff", "a JPEG picture", BY_PILLOW},
    {"GIF87a", "a GIF picture", BY_PILLOW},
    {"GIF89a", "a GIF picture", BY_PILLOW},
    {"II*", "a TIFF picture", BY_PILLOW},
    {"P5\n", "a PGM picture", BY_PILLOW},
    {"P6\n", "a PPM picture", BY_PILLOW}};

/* The lines are trimmed, and each ends in a line feed. Comments are left out. */
static const foreign texts[] = {
    {"*<graphml[ >\n]*", "GraphML (XML)", BY_NETWORKX("nx.read_graphml(f)")},
    {"*<gexf[ >\n]*", "GEXF (XML)", BY_NETWORKX("nx.read_gexf(f)")},
    {"<@(\\?xml|!doctype|html)[ >\n]*", "XML or HTML", NULL},
    {"\\*@(vertices|network)[ \t\n]*", "Pajek", BY_NETWORKX("nx.read_pajek(f)")},
    {"?(strict )?(di)graph?([ \t]*([!{[\n]))?(\n){[!}']*", "Graphviz",
     BY_NETWORKX("nx.nx_pydot.read_dot(f)")},
    {"@(graph?( )[[\n]|creator \")*", "GML",
     BY_NETWORKX("nx.read_gml(f, label='label' if 'label ' in open(f).read() else 'id')")},
    {"nodedef>*", "GDF",
     TO_CSV("io, pandas", "pandas.read_csv(io.StringIO(open(f).read().split('edgedef>')[1]), header=0, "
                          "usecols=[0, 1], names=['source', 'target'])")},
    {"ncols[ \t]*\nnrows[ \t]*", "an ESRI grid",
     TO_NPY("", "numpy.loadtxt(s for s in open(f) if not s[0].isalpha())")},
    {"P[1-6]@(\n[0-9]| +([0-9]) +([0-9]) 255\n)*", "a PGM, PBM or PPM picture", BY_PILLOW}};

static const foreign matrix_market = {
    "*(%)MatrixMarket*", "a Matrix Market file, which is read only as a graph",
    TO_NPY(", scipy.io, scipy.sparse", "scipy.sparse.coo_matrix(scipy.io.mmread(f)).toarray()")};
static const foreign brackets = {"[[({]*", "JSON or a list in brackets", NULL};

static yoke_status refuse(const char *name, const foreign *format, const char *otherwise, yoke_error *error) {
    if (!format->python)
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is %s, which yoke does not read%s", name, format->title,
                    otherwise);
    /* A name goes into the code only if it stays text there. */
    bool is_plain = true;
    for (const char *c = name; *c; c++)
        is_plain &= (unsigned char)*c >= ' ' && *c != '\'' && *c != '\\';
    return FAIL(error, YOKE_BAD_INPUT, "%s: it is %s%s; this Python converts it: f = '%s'; %s", name,
                format->title, otherwise, is_plain ? name : "FILE", format->python);
}

yoke_status foreign_refuse(const char *name, foreign_format format, yoke_error *error) {
    return refuse(name, &told[format], "", error);
}

static const char *archive_kind(const input_file *file) {
    if (input_starts_with(file, "BZh", 3) && file->head_size > 10 && memcmp(file->head + 4, "1AY&SY", 6) == 0)
        return "compressed with bzip2; pipe it in through bzcat";
    if (input_starts_with(file, "\3757zXZ", 5))
        return "compressed with xz; pipe it in through xzcat";
    if (file->head_size == HEAD_BYTES && memcmp(file->head + 257, "ustar", 5) == 0 && file->head[99] == 0)
        return "a tar archive; unpack it and give one of its files";
    return NULL;
}

/* The first letters of these could begin a text, so more of their headers must fit. */
static bool is_other_picture(const input_file *file) {
    return file->head_size > 12 &&
           ((input_starts_with(file, "BM", 2) && memcmp(file->head + 6, "\0\0\0\0", 4) == 0) ||
            (input_starts_with(file, "RIFF", 4) && memcmp(file->head + 8, "WEBPV", 5) == 0) ||
            input_starts_with(file, "MM\0*", 4));
}

yoke_status foreign_refuse_binary(const input_file *file, yoke_error *error) {
    if (archive_kind(file))
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is %s", file->name, archive_kind(file));
    if (is_other_picture(file))
        return refuse(file->name, &(foreign){NULL, "a BMP, WebP or TIFF picture", BY_PILLOW}, "", error);
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (input_starts_with(file, binaries[i].mark, strlen(binaries[i].mark)))
            return refuse(file->name, &binaries[i], "", error);
    return YOKE_OK;
}

static bool matches(const foreign *format, const char *text) {
    return fnmatch(format->mark, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

yoke_status foreign_refuse_text(line_reader reader, bool wants_graph) {
    enum { LINES = 4, LINE_BYTES = 100 };
    char start[LINES * (LINE_BYTES + 1) + 1] = "";
    for (int lines = 0; lines < LINES && lines_next(&reader);) {
        const substring line = substring_trimmed(reader.line);
        char *end = start + strlen(start);
        snprintf(end, LINE_BYTES + 2, "%.*s\n", (int)min_u64(substring_length(line), LINE_BYTES), line.begin);
        if (!wants_graph && matches(&matrix_market, end))
            return refuse(reader.name, &matrix_market, "", reader.error);
        if (lines_at_comment(&reader))
            *end = '\0';
        else
            lines++;
    }
    const char *otherwise = wants_graph ? " (if it is an edge list, give --format edges)" : "";
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (matches(&texts[i], start))
            return refuse(reader.name, &texts[i], otherwise, reader.error);
    return wants_graph && matches(&brackets, start) ? refuse(reader.name, &brackets, otherwise, reader.error)
                                                    : YOKE_OK;
}
