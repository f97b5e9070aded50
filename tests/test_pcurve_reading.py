import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from helpers import datasets, pcurve
from helpers.pcurve._reading import as_results


def p_of_t(t, df):
    return 2 * stats.t.sf(t, df)


@pytest.mark.parametrize(
    ("line", "p"),
    [
        ("t(88)=2.1", p_of_t(2.1, 88)),
        ("f(2,210)=4.45", stats.f.sf(4.45, 2, 210)),
        ("r(147)=-.246", 2 * stats.beta.cdf(-0.246, 73.5, 73.5, loc=-1, scale=2)),
        ("Z=3.45", 2 * stats.norm.sf(3.45)),
        ("CHI2(2)=8.74", np.exp(-8.74 / 2)),
        ("t(40) = − 2.9", p_of_t(2.9, 40)),
        ("t(40)=2,9", p_of_t(2.9, 40)),
        ("t(31,7) = 2,9; p < ,01", p_of_t(2.9, 31.7)),
        ("t(31.7) = 2.9, p = .007", p_of_t(2.9, 31.7)),
        ("t\xa0(40)\xa0=\xa02.9**, p < .001, d = 0.9.", p_of_t(2.9, 40)),
        ("χ²(1, N = 1,050) = 9.1", stats.chi2.sf(9.1, 1)),
        ("𝐹(1,5; 30,2) = 4,5", stats.f.sf(4.5, 1.5, 30.2)),
        ("F(200, 9000) = 1,001.5", 2.2250738585072014e-308),
        ("Lopez (2010), Study 2 (N = 42): (t(40) = 2.9).", p_of_t(2.9, 40)),
        ("#3: t(0040)=0", 1),
        ("Study 1: p = .012", 0.012),
        ("1e-5", 1e-5),
        ("t(19,998) = 2.5", p_of_t(2.5, 19998)),
        ("t(1,234.5) = 2.5", p_of_t(2.5, 1234.5)),
        ("t(19 998) = 2,5", p_of_t(2.5, 19998)),
        ("F(2, 19,998) = 4.5", stats.f.sf(4.5, 2, 19998)),
        ("F(2,1,998) = 4.5", stats.f.sf(4.5, 2, 1998)),
        ("F(1,100) = 4,5", stats.f.sf(4.5, 1, 100)),
        ("χ2(1,024, N = 5,000) = 1,100.5", stats.chi2.sf(1100.5, 1024)),
        ("chi2(1, 50) = 9.1", stats.chi2.sf(9.1, 1)),
        ("p = 5.81 × 10−48", 5.81e-48),
        ("p = 5.81 × 10⁻⁴⁸", 5.81e-48),
        ("*p* = 5,81 x 10^-48^.", 5.81e-48),
        ("p = 5.81*10^(-48)", 5.81e-48),
        (r"$p = 5.81 \times 10^{-48}$", 5.81e-48),
        ("<i>p</i> = 5.81·10<sup>–48</sup>", 5.81e-48),
        ("p = 10^-5", 1e-5),
        ("p-value = 2.1E−05", 2.1e-5),
        ("*t*(28) = 2.4, *p* = .023", p_of_t(2.4, 28)),
        ("**_t_**(28) = 2.4", p_of_t(2.4, 28)),
        ("t₂₈ = 2.4", p_of_t(2.4, 28)),
        ("*F*~2,28~ = 4.5", stats.f.sf(4.5, 2, 28)),
        ("*χ*^2^(2) = 8.74", np.exp(-8.74 / 2)),
        ("t = -2.4, df = 27.5, p-value = 0.02", p_of_t(2.4, 27.5)),
        (r"$M = 0.5$, 95\% CI $[0.1, 0.9]$, $t(1{,}028) = -2.4$, $p = .017$", p_of_t(2.4, 1028)),
        (r"$\chi^2(2, n = 50) = 8.74$, $p = .013$", np.exp(-8.74 / 2)),
        (r"\(\mathit{F}(2, 28) = 4.5\), $\mathit{MSE} = 1.2$", stats.f.sf(4.5, 2, 28)),
    ],
)
def test_results_as_people_paste_them(line, p):
    assert pcurve.parse(line)["p"].item() == pytest.approx(p, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ρ(30)=.4", "write it like"),
        ("ρ(30)=.4, p = .03", "write it like"),
        ("t = 2.4, p = .03", "write it like"),
        ("2010 was a good year", "write it like"),
        ("z=2 .5", "runs on"),
        ("z=2. 5", "runs on"),
        ("z=2.l", "runs on"),
        ("z=2.1²", "runs on"),
        ("p = 1 × 10 4", "runs on"),
        ("p < 1 × 10−4", "enter the test statistic"),
        ("chi2(1,024)=9.1", "ambiguous"),
        ("r(20)=1.4", "between -1 and 1"),
        ("p < .001", "enter the test statistic"),
        ("p = .000", "enter the test statistic"),
        ("p = 1.2", "between 0 and 1"),
        ("t(20)=2.1, t(30)=2.5", "one result a line"),
        ("z=2.1 and z=2.5", "one result a line"),
        ("t(1,38)=2.1", "one number"),
        ("F(30)=2.1", "two numbers"),
        ("F(1,30)=-2.1", "negative"),
        ("chi2(3)=1,234", "ambiguous"),
        ("t(0)=2.1", "degrees of freedom"),
        ("z=1e999", "infinite"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(ValueError, match=f"line 4 .*{cause}"):
        pcurve.parse(f"z=2\n\n# a comment\n{line}\nz=3")


def test_labels_are_kept_and_all_faults_come_at_once():
    assert list(pcurve.parse("Zoë (2010), S1: z=2\n\nz=3")["study"]) == ["Zoë (2010), S1", "line 3"]
    with pytest.raises(ValueError, match=r"(?s)line 1 .*line 10 .*and 2 more"):
        pcurve.parse("what\n" * 12)


def test_far_tails_stay_finite_and_right():
    log_p = pcurve.parse("z=40\nchi2(2)=3000\nt(5000)=60\nF(4,900)=2000")["log_p"]

    def by_quadrature(family, x):
        area = integrate.quad(lambda v: np.exp(family.logpdf(v) - family.logpdf(x)), x, 2 * x)[0]
        return family.logpdf(x) + np.log(area)

    expected = [
        np.log(2) + special.log_ndtr(-40),
        -1500,
        np.log(2) + by_quadrature(stats.t(5000), 60),
        by_quadrature(stats.f(4, 900), 2000),
    ]
    np.testing.assert_allclose(log_p, expected, rtol=0, atol=1e-5)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"tFrzp()=<,.- \n0125", "chi2", "t(9)=", "z=2"])).map("".join))
def test_no_line_vanishes(text):
    try:
        results = pcurve.parse(text)
    except ValueError:
        return
    assert len(results) == sum(bool(line.strip(" ,")) for line in text.splitlines())
    assert results["p"].between(0, 1, inclusive="right").all()


EXPECTED = [p_of_t(2.5, 40), stats.f.sf(9.1, 1, 100)]


@pytest.mark.parametrize(
    "content",
    [
        "t(40)=2.5\nF(1,100)=9.1\n",
        "My results\n\nA: t(40)=2,5\nB: F(1,100)=9,1\n",
        'A,t(40)=2.5\nB,"F(1,100)=9.1"\n',
        'sep=,\nStudy,Result,p\nA,t(40)=2.5,.02\nB,"F(1,100)=9.1",<.01\n',
        "Title\n\nSTUDY;Test;DF 1;DF 2;Value\nA;T;40;;-2,5\nB;f;1;100;9,1\n",
        "test,df1,df2,value\nt,,40,2.5\nF,1,100,9.1\n",
        f"t,df,p\n2.5,40,<.05\n,,{EXPECTED[1]}\n",
        f"Author\tp-value\nA\t{EXPECTED[0]}\nB\t{EXPECTED[1]}\n",
        f"{EXPECTED[0]}\n{EXPECTED[1]}\n",
        f"p = {EXPECTED[0]}\np = {EXPECTED[1]}\n",
        f"{EXPECTED[0]}\n{EXPECTED[1]}\n".replace(".", ","),
        f"My results\np\n{EXPECTED[0]}\n{EXPECTED[1]}\n",
        f"Those with p < .05\n\nstudy,p\nA,{EXPECTED[0]}\nB,{EXPECTED[1]}\n",
        f"d,n1,n2\n{2.5 * (2 / 21) ** 0.5},21,21\n{(9.1 * (1 / 40 + 1 / 62)) ** 0.5},40,62\n",
        f"g,SE\n{stats.norm.isf(EXPECTED[0] / 2)},1\n{stats.norm.isf(EXPECTED[1] / 2) / 4},0.25\n",
        f"r,n\n{2.5 / 46.25**0.5},42\n{(9.1 / 109.1) ** 0.5},102\n",
        f"TE,seTE\n{stats.norm.isf(EXPECTED[0] / 2) * 2},2\n{stats.norm.ppf(EXPECTED[1] / 2)},1\n",
    ],
)
def test_every_layout_gives_the_same_p_values(tmp_path, content):
    (path := tmp_path / "results.csv").write_text(content)
    np.testing.assert_allclose(pcurve.read(path)["p"], EXPECTED)


@pytest.mark.parametrize("header", [True, False])
def test_a_workbook_of_statistics(tmp_path, header):
    table = pd.DataFrame({"Study": ["A", "B"], "Result": ["t(40)=2.5", "F(1,100)=9.1"]})
    table.to_excel(tmp_path / "a.xlsx", index=False, header=header)
    results = pcurve.read(tmp_path / "a.xlsx")
    np.testing.assert_allclose(results["p"], EXPECTED)
    assert list(results["study"]) == ["A", "B"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Smith, t = 2.1\nz=3\n", "line 1"),
        ("t(20) 2.1\nz=3\n", "line 1"),
        ("<.001\n0.02\n", "<.001|line 1"),
        ("Title\n\nstudy,p\nA,0.01\nB,<.001\n", "row 5.*not an exact"),
        ("study,p\nA,0.01\nB,0\n", "row 3.*rounded"),
        ("study,p\nA,0.01\nB,\nC,0.2\n", "row 3.*missing"),
        ("study,p\nA,0.01\nB,0.02\nTotal,0.03\n", "row 4.*summary"),
        ("test,df1,value\nt,,2.1\nz,,2\n", "row 2.*degrees of freedom"),
        ("study,d\nA,0.3\n", "column="),
        ("d\n0,3\n0,02\n", "column="),
        ("first,second\nz=2,z=3\n", "column must name"),
    ],
)
def test_a_bad_row_never_vanishes(tmp_path, content, cause):
    (path := tmp_path / "results.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        pcurve.read(path)


def test_a_named_column_wins(tmp_path):
    (path := tmp_path / "a.csv").write_text("z,p,replication\n3,0.02,0.4\n")
    found = [pcurve.read(path, column)["p"].item() for column in ("z", "p", "replication")]
    assert found == pytest.approx([2 * stats.norm.sf(3), 0.02, 0.4])
    with pytest.raises(ValueError, match="column 'q' is not among"):
        pcurve.read(path, "q")


@pytest.mark.parametrize(
    ("name", "columns"), [("p_red_romance", ["yi", "vi"]), ("p_interviews", ["ri", "ni"])]
)
def test_recomputed_p_values_match_the_data_sets(name, columns):
    data = datasets.load(name)
    np.testing.assert_allclose(as_results(data[columns])["p"], data["p"], rtol=1e-4)


def test_as_results_takes_any_container_and_its_own_output():
    p = [0.01, 0.2]
    for given_p in (
        p,
        np.c_[p],
        pd.Series(p),
        pd.DataFrame({"P": p}),
        ["p=.01", "p=.2"],
        ".01\n.2",
    ):
        np.testing.assert_allclose(as_results(given_p)["log_p"], np.log(p))
    results = pcurve.parse("A: z=40\nF(2,30)=4\nr(9)=.5\np=.03")
    pd.testing.assert_frame_equal(as_results(results), results)
    for bad in ([0.01, np.nan], [0.01, 0], [1.5], [], ["z=2", None], pd.DataFrame({"p": []})):
        with pytest.raises(ValueError, match="position|row|empty"):
            as_results(bad)


@pytest.mark.parametrize(
    "text",
    [
        "Study\ttest\tdf1\tdf2\tvalue\nA\tt\t40\t\t2,9\n\tF\t1\t100\t9,1\n",
        "\n  study,test,df1,df2,value\n  A,t,40,,2.9\n  ,F,1,100,9.1\n",
        "Author\tResult\r\nA\tt(40) = 2.9\r\nB\tF(1, 100) = 9.1",
        "# study, test\nA: t(40)=2.9\nF(1,100)=9.1",
    ],
)
def test_cells_pasted_from_a_spreadsheet(text):
    results = pcurve.parse(text)
    assert results["p"].tolist() == pytest.approx(
        [2 * stats.t.sf(2.9, 40), stats.f.sf(9.1, 1, 100)]
    )
    assert results["study"][0] == "A"


@pytest.mark.parametrize("first", ["z, 2.1", "Study\tt(4O)=2.1", "p = .03 (one-tailed)"])
def test_a_faulty_first_line_is_no_header_and_a_one_sided_p_is_refused(first):
    with pytest.raises(ValueError, match="line 1"):
        pcurve.parse(f"{first}\nz=3")


BOTH_WAYS = np.array([0.5, 0.55, 0.6, 0.45, -0.5, -0.55, -0.6, 0.01])


@pytest.mark.parametrize(
    "columns",
    [
        {"effect": BOTH_WAYS, "se": 0.15},
        {"r": BOTH_WAYS, "n": 50},
        {"d": BOTH_WAYS, "n1": 90, "n2": 90},
        {"test": "t", "df1": 50, "value": 6 * BOTH_WAYS},
        {"t": 6 * np.abs(BOTH_WAYS), "df": 50, "d": BOTH_WAYS},
        {"OR": np.exp(BOTH_WAYS), "p": [0.001] * 7 + [0.9]},
        {"id": range(8), "result": [f"t(50) = {6 * effect:.2f}" for effect in BOTH_WAYS]},
    ],
    ids=" ".join,
)
def test_a_table_with_both_signs_asks_for_the_direction(tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    for table in pd.DataFrame(columns), pcurve.read(tmp_path / "a.csv"):
        for analyse in pcurve.classical, pcurve.fit:
            with pytest.raises(ValueError, match="4 positive and 3 negative.*direction="):
                analyse(table)
        for direction, kept in ("positive", 4), ("negative", 3), ("either", 7):
            curve = pcurve.classical(table, direction=direction)
            assert (len(curve.results), curve.against, curve.left_out) == (kept, 7 - kept, 1)
            assert pcurve.classical(curve.results).z_full == curve.z_full


def test_lines_from_papers_count_either_way_unless_a_direction_is_given():
    lines = ["t(40) = −2.9", "t(40) = 2.9", "F(1, 30) = 9"]
    for results in lines, pcurve.parse("\n".join(lines)):
        assert len(pcurve.classical(results).results) == 3
        assert "1 left out against" in pcurve.classical(results, direction="positive").notes
    with pytest.raises(ValueError, match="direction must be"):
        pcurve.classical(lines, direction="up")


def test_significant_results_of_one_study_need_a_choice():
    table = pd.DataFrame({"id": range(5), "Study": ["A", "a", "B", "B", "B"], "z": [3, 4, 1, 3, 3]})
    with pytest.raises(ValueError, match="'a', 'B'.*one row a study.*per_study="):
        pcurve.classical(table)
    assert list(pcurve.classical(table, per_study="first").results["value"]) == [3]
    assert len(pcurve.classical(table, per_study="all").results) == 4
    assert len(pcurve.classical(table.iloc[1:4]).results) == 2
    assert len(pcurve.classical(table.assign(author=[*"VWXYZ"])).results) == 4
    assert len(pcurve.classical(pd.concat([pcurve.parse("z=2"), pcurve.parse("z=3")])).results) == 2


def test_fishers_z_is_no_test_statistic():
    r, n = np.array([0.3, 0.97, 0.1]), np.array([80, 5, 900])
    fisher, se = np.arctanh(r).round(2), (n - 3) ** -0.5
    curve = pcurve.classical(pd.DataFrame({"r": r, "n": n, "z": fisher}))
    np.testing.assert_allclose(curve.results["p"], p_of_t(r * np.sqrt((n - 2) / (1 - r**2)), n - 2))
    assert "columns 'r', 'n'" in repr(curve)
    assert "column 'z'" in repr(pcurve.classical(pd.DataFrame({"r": r, "n": n, "z": fisher / se})))
    for table in {"r": r, "z": fisher, "se": se}, {"Fisher's z": fisher, "se": se}:
        np.testing.assert_allclose(as_results(pd.DataFrame(table))["value"], fisher / se)
    with pytest.raises(ValueError, match="could hold test statistics or Fisher's z"):
        as_results(pd.DataFrame({"z": fisher, "se": se}))


@pytest.mark.parametrize("name", ["estimate", "Effect", "OR", "hazard ratio"])
def test_ratios_are_never_tested_against_zero(name):
    ratios = pd.DataFrame({name: [0.8, 1.1, 1.3, 0.95], "se": 0.2})
    with pytest.raises(ValueError, match="ratios.*logs"):
        pcurve.classical(ratios)
    for heading in "difference", "log_or":
        assert "against 0" in pcurve.classical(ratios.rename(columns={name: heading})).notes


def test_hedges_g_is_turned_back_into_its_t_test():
    studies = pcurve.simulate(20, rng=1).studies
    sizes = {"n1": studies["group_size"], "n2": studies["group_size"]}
    found = as_results(pd.DataFrame({"g": studies["effect"]} | sizes))
    np.testing.assert_allclose(found[["p", "sign"]], studies[["p", "sign"]])
