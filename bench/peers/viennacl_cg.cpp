// ViennaCL's CG on the 7-point Laplacian, in each of two formats: `viennacl_cg PLATFORM SIDE`.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/sliced_ell_matrix.hpp>
#include <viennacl/vector.hpp>

#define _Noreturn [[noreturn]]
extern "C" {
#include "peer.h"
}

namespace {

constexpr double TOLERANCE = 1e-8;

// Compressed rows, with the iterators that ViennaCL copies a matrix through.
struct Poisson {
    using size_type = size_t;

    std::vector<unsigned> offsets{0}, columns;
    std::vector<double> values;

    explicit Poisson(unsigned side)
    {
        const unsigned plane = side * side;
        for (unsigned row = 0; row < plane * side; row++) {
            for (unsigned step : {plane, side, 1u})
                if (row / step % side > 0) add(row - step, -1);
            add(row, 6);
            for (unsigned step : {1u, side, plane})
                if (row / step % side + 1 < side) add(row + step, -1);
            offsets.push_back(columns.size());
        }
    }

    void add(unsigned column, double value)
    {
        columns.push_back(column);
        values.push_back(value);
    }

    struct const_iterator2 {
        const Poisson *matrix;
        size_t at;
        size_t index2() const { return matrix->columns[at]; }
        double operator*() const { return matrix->values[at]; }
        void operator++() { at++; }
        bool operator!=(const const_iterator2 &other) const { return at != other.at; }
    };

    struct const_iterator1 {
        const Poisson *matrix;
        size_t row;
        size_t index1() const { return row; }
        const_iterator2 begin() const { return {matrix, matrix->offsets[row]}; }
        const_iterator2 end() const { return {matrix, matrix->offsets[row + 1]}; }
        void operator++() { row++; }
        bool operator!=(const const_iterator1 &other) const { return row != other.row; }
    };

    size_t size1() const { return offsets.size() - 1; }
    size_t size2() const { return size1(); }
    const_iterator1 begin1() const { return {this, 0}; }
    const_iterator1 end1() const { return {this, size1()}; }

    // Relative, for b = ones.
    double residual(const std::vector<double> &x) const
    {
        double squares = 0;
        for (size_t row = 0; row < size1(); row++) {
            double rest = 1;
            for (size_t at = offsets[row]; at < offsets[row + 1]; at++) rest -= values[at] * x[columns[at]];
            squares += rest * rest;
        }
        return std::sqrt(squares / size1());
    }
};

template <typename Matrix> void time_cg(const char *name, const Poisson &host, const Matrix &a)
{
    const viennacl::vector<double> b = viennacl::scalar_vector<double>(host.size1(), 1);
    auto once = [&] {
        viennacl::backend::finish();
        const uint64_t start = now_ns();
        const auto x = viennacl::linalg::solve(a, b, viennacl::linalg::cg_tag(TOLERANCE, 100000));
        viennacl::backend::finish();
        const double seconds = seconds_since(start);
        std::vector<double> found(x.size());
        viennacl::fast_copy(x, found);
        // It judges the recurrence's residual, which may be a little below the true one.
        const double residual = host.residual(found);
        if (!(residual <= 2 * TOLERANCE)) fail("%s left a residual of %.1e", name, residual);
        return seconds;
    };
    const auto call = [](void *run) { return (*static_cast<decltype(once) *>(run))(); };
    report(name, measure(call, &once), nullptr, 0);
}

void choose_platform(const char *wanted)
{
    const auto platforms = viennacl::ocl::get_platforms();
    const auto found = std::find_if(platforms.begin(), platforms.end(), [&](const auto &platform) {
        return strcasestr(platform.info().c_str(), wanted) != nullptr;
    });
    if (found == platforms.end()) fail("no OpenCL platform has \"%s\" in its vendor's name", wanted);
    viennacl::ocl::set_context_platform_index(0, found - platforms.begin());
}

}

int main(int count, char **arguments)
{
    if (count != 3) fail("usage: viennacl_cg PLATFORM SIDE");
    choose_platform(arguments[1]);
    const Poisson host(parse_number("SIDE", arguments[2], 2, 800));
    const size_t order = host.size1();
    {
        viennacl::compressed_matrix<double> a;
        a.set(host.offsets.data(), host.columns.data(), host.values.data(), order, order, host.values.size());
        time_cg("ViennaCL 1.7, CSR", host, a);
    }
    viennacl::sliced_ell_matrix<double> a;
    viennacl::copy(host, a);
    time_cg("ViennaCL 1.7, sliced ELL", host, a);
}
