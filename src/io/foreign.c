#include "io/foreign.h"

#include <fnmatch.h>
#include <stdio.h>

/* In these, `f` is the file's name. */
#define TO_NPY(modules, array) "import numpy" modules "; numpy.save('out.npy', " array ")"
#define BY_PILLOW TO_NPY(", PIL.Image", "PIL.Image.open(f).convert('F')")
#define BY_XARRAY TO_NPY(", xarray", "xarray.open_dataset(f)['NAME']")
#define NAME_IT " (put the array's name for NAME)"
#define FROM_MATLAB(file)                                                                                    \
    "a = scipy.io.loadmat(" file                                                                             \
    ")['NAME']; sp.save_npz('out.npz', a) if sp.issparse(a) else numpy.save('out.npy', a)"
/* The sheet as it stands, since its first row need not be a header. */
#define BY_EXCEL                                                                                             \
    "import pandas; pandas.read_excel(f, header=None).to_csv('out.csv', index=False, header=False)"
/* Headings such as 0 and 1 would pass for data. */
#define BY_PANDAS(reading)                                                                                   \
    "import pandas; t = pandas." reading "; t.rename(columns=lambda c: f'c{c}' if str(c).isdigit() else c)"  \
    ".to_csv('out.csv', index=any(t.index.names))"
/* Gephi's columns keep the direction, and a row of one end keeps a vertex that has no edge. */
#define TO_EDGES(rows)                                                                                       \
    "pandas.DataFrame(" rows ", columns=['Source', 'Target', 'Type']).to_csv('out.csv', index=False)"
#define BY_NETWORKX(reading)                                                                                 \
    "import pandas, networkx as nx; g = " reading                                                            \
    "; t = 'Directed' if g.is_directed() else 'Undirected'; " TO_EDGES(                                      \
        "[(u, v, t) for u, v in g.edges()] + [(v, '', t) for v in nx.isolates(g)]")
/* Each innermost list becomes a row, whether JSON, Python or NumPy wrote it. */
#define BY_BRACKETS                                                                                          \
    "import re; open('out.csv', 'w').writelines(' '.join(r.replace(\"'\", '\"').split()) + '\\n' "           \
    "for r in re.findall(r'[\\[(]([^][()]*)[])]', open(f).read()))"
/* The lines of the first variable whose type ends so. */
#define OCTAVE_LINES(type)                                                                                   \
    "; s = next(s.splitlines() for s in open(f).read().split('# type: ') if "                                \
    "s.split('\\n')[0].endswith('" type "'))"

typedef struct foreign {
    const char *mark; /* a binary file's first bytes, or a pattern for a text's first lines */
    const char *title, *python;
    const char *suffix; /* that the file's name must have too, if any */
} foreign;

static const foreign told[] = {
    [FOREIGN_WORKBOOK] = {NULL, "a spreadsheet's workbook", BY_EXCEL},
    [FOREIGN_ARRAYS] = {NULL, "a .npz file of several arrays" NAME_IT, TO_NPY("", "numpy.load(f)['NAME']")},
    [FOREIGN_SPARSE] = {NULL, "a sparse matrix",
                        TO_NPY(", scipy.sparse", "scipy.sparse.load_npz(f).toarray()")},
    [FOREIGN_OCTAVE] = {NULL, "Octave's text, of more than one plain matrix",
                        TO_NPY(OCTAVE_LINES("matrix"),
                               "numpy.loadtxt(s[3:]).reshape([*map(int, s[2].split())], order='F') "
                               "if 'ndims' in s[1] else numpy.loadtxt(s[1:])")},
    [FOREIGN_OCTAVE_SPARSE] = {
        NULL, "Octave's text, of a sparse matrix",
        "import numpy" OCTAVE_LINES(
            "sparse matrix") "; a = numpy.zeros([int(n.split()[-1]) for n in s[2:4]]); "
                             "i, j, v = numpy.loadtxt(s[1:], ndmin=2).T; a[i.astype(int) - 1, j.astype(int) "
                             "- 1] = v; numpy.save('out.npy', a)"}};

static const foreign binaries[] = {
    {"PAR1\x15", "Parquet", BY_PANDAS("read_parquet(f)")},
    {"ARROW1", "Arrow or Feather", BY_PANDAS("read_feather(f)")},
    {"ORC", "ORC", BY_PANDAS("read_orc(f)"), ".orc"},
    /* No package reads it without Octave. */
    {"Octave-1-", "in Octave's binary format" NAME_IT,
     "import subprocess, numpy, scipy.io, scipy.sparse as sp; subprocess.run(['octave-cli', '--eval', "
     "f\"load('{f}'); save -v7 out.mat\"]); " FROM_MATLAB("'out.mat'")},
    {"\xd0\xcf\x11\xe0", "a spreadsheet's workbook", BY_EXCEL},
    /* h5py would leave packed values unscaled. */
    {"\x89HDF", "NetCDF-4" NAME_IT, BY_XARRAY, ".nc"},
    /* Octave keeps each matrix in a group, transposed. */
    {"\x89HDF", "HDF5 or NetCDF-4" NAME_IT,
     TO_NPY(", h5py; a = h5py.File(f)['NAME']", "a['value'][:].T if isinstance(a, h5py.Group) else a")},
    {"CDF\1", "NetCDF" NAME_IT, BY_XARRAY},
    {"CDF\2", "NetCDF" NAME_IT, BY_XARRAY},
    {"MATLAB 5.0 MAT", "a MATLAB file" NAME_IT,
     "import numpy, scipy.io, scipy.sparse as sp; " FROM_MATLAB("f")},
    {"MATLAB 7.3 MAT", "a MATLAB file" NAME_IT, TO_NPY(", h5py", "h5py.File(f)['NAME'][:].T")},
    {"\x89PNG", "a PNG picture", BY_PILLOW},
    {"\xff\xd8\xff", "a JPEG picture", BY_PILLOW},
    {"GIF87a", "a GIF picture", BY_PILLOW},
    {"GIF89a", "a GIF picture", BY_PILLOW},
    {"II*", "a TIFF picture", BY_PILLOW},
    {"P5\n", "a PGM picture", BY_PILLOW},
    {"P6\n", "a PPM picture", BY_PILLOW}};

/* Each is marked by a module that it names near its start. */
static const char a_pickle[] = "a pickle (loading one runs its code, so you must trust it)";
static const foreign pickles[] = {
    {"networkx.", a_pickle, BY_NETWORKX("pandas.read_pickle(f)")},
    {"scipy.sparse", a_pickle,
     "import pandas, scipy.sparse as sp; sp.save_npz('out.npz', pandas.read_pickle(f))"},
    {"pandas.", a_pickle, BY_PANDAS("DataFrame(pandas.read_pickle(f))")},
    {"numpy.", a_pickle, TO_NPY(", pandas", "pandas.read_pickle(f)")},
    {"", a_pickle, BY_PANDAS("DataFrame(pandas.read_pickle(f))")}};

/* The lines are trimmed, and each ends in a line feed. Comments are left out. */
static const foreign texts[] = {
    {"*<graphml[ >\n]*", "GraphML (XML)", BY_NETWORKX("nx.read_graphml(f)")},
    /* NetworkX cannot read the GEXF that Gephi writes. */
    {"*<gexf[ >\n]*", "GEXF (XML)",
     "import pandas, xml.etree.ElementTree as T; g = T.parse(f).find('{*}graph'); " TO_EDGES(
         "[(e.get('source'), e.get('target'), e.get('type', g.get('defaultedgetype', 'undirected'))) "
         "for e in g.findall('.//{*}edge')] + [(n.get('id'), '', '') for n in g.findall('.//{*}node')]")},
    {"<@(\\?xml|!doctype|html)[ >\n]*", "XML or HTML", NULL},
    {"\\*@(vertices|network)[ \t\n]*", "Pajek", BY_NETWORKX("nx.read_pajek(f)")},
    {"?(strict )?(di)graph?([ \t]*([!{[\n]))?(\n){[!}']*", "Graphviz",
     BY_NETWORKX("nx.nx_pydot.read_dot(f)")},
    {"@(graph?( )[[\n]|creator \")*", "GML",
     BY_NETWORKX("nx.read_gml(f, label='id'); d = nx.get_node_attributes(g, 'label'); "
                 "g = nx.relabel_nodes(g, d) if len(set(d.values())) == len(g) else g")},
    {"nodedef>*", "GDF",
     "import csv, pandas; n, e = (list(csv.reader(s.strip().splitlines())) for s in "
     "open(f).read().split('edgedef>')); " TO_EDGES("[(*r[:2], 'Directed' if any('directed' in k and 'true' "
                                                    "in v for k, v in zip(e[0], r)) else 'Undirected') "
                                                    "for r in e[1:]] + [(*r[:1], '', '') for r in n[1:]]")},
    {"n@(cols|rows)[ \t]*\nn@(cols|rows)[ \t]*", "an ESRI grid",
     TO_NPY(
         "; w = open(f).read().lower().split(); r, c = (int(w[w.index(k) + 1]) for k in ('nrows', 'ncols'))",
         "numpy.array(w[-r * c:], float).reshape(r, c)")},
    {"P[1-6]@(\n[0-9]| +([0-9]) +([0-9])@( 255| 65535|\n255|\n65535)\n)*", "a PGM, PBM or PPM picture",
     BY_PILLOW},
    {"{*\"@(directed|nodes|links|edges|elements)\"?( ):*", "a graph in JSON",
     "import json; j = json.load(open(f)); " BY_NETWORKX(
         "nx.cytoscape_graph(j) if 'elements' in j else nx.adjacency_graph(j) if 'adjacency' in j else "
         "nx.node_link_graph(j, edges='links' if 'links' in j else 'edges')")},
    {"{\"*\n{\"*", "JSON lines", BY_PANDAS("read_json(f, lines=True)")},
    {"{?([ \n])\"columns\"*", "JSON", BY_PANDAS("read_json(f, orient='split')")},
    {"?([[])?([ \n]){?([ \n])\"*", "JSON", BY_PANDAS("read_json(f)")},
    {"[[]?([ \n])[[]?([ \n])[[]*", "JSON", TO_NPY(", json", "json.load(open(f))")},
    {"[[]?([ \n])[[(]*", "JSON or a list of lists", BY_BRACKETS},
    {"[[]?(\n)+([-+.0-9e]),*", "JSON or a list in brackets", BY_BRACKETS},
    {"([-0-9\"']+([!(]))?(,)\n(*", "a list of tuples", BY_BRACKETS}};

static const foreign matrix_market = {
    "*(%)MatrixMarket*", "a Matrix Market file, which is read only as a graph",
    TO_NPY(", scipy.io, scipy.sparse", "scipy.sparse.coo_matrix(scipy.io.mmread(f)).toarray()")};
static const foreign brackets = {"[[({]*", "text in brackets", NULL};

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

static const char *kind_without_python(const input_file *file) {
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
            input_starts_with(file, "MM\0*", 4) || input_starts_with(file, "II+\0", 4));
}

yoke_status foreign_refuse_binary(const input_file *file, yoke_error *error) {
    if (kind_without_python(file))
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is %s", file->name, kind_without_python(file));
    if (is_other_picture(file))
        return refuse(file->name, &(foreign){NULL, "a BMP, WebP or TIFF picture", BY_PILLOW}, "", error);
    const bool is_pickle =
        file->head_size > 2 && file->head[0] == '\x80' && file->head[1] >= 2 && file->head[1] <= 5;
    for (const foreign *format = pickles; is_pickle; format++)
        if (memmem(file->head, file->head_size, format->mark, strlen(format->mark)))
            return refuse(file->name, format, "", error);
    for (const foreign *format = binaries; format < &binaries[COUNT_OF(binaries)]; format++)
        if (input_starts_with(file, format->mark, strlen(format->mark)) &&
            (!format->suffix || path_ends_with(file->name, format->suffix)))
            return refuse(file->name, format, "", error);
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
