import pandas as pd
import pytest

from kt_plugin.formats.keys import compose
from tests.formats.files import faults, read, refusal, values

ASSISTMENTS = "order_id,user_id,problem_id,original,correct,ms_first_response,skill_id,skill_name,answer_text\n"
STEPS = """\
Anon Student Id,Problem Hierarchy,Problem Name,Step Name,First Attempt,KC (Single-KC),KC (Fine),KC (Coarse)
s,Unit 1,P,x,hint,Single-KC,a~~b,c
s,Unit 2,P,x,correct,Single-KC,,c
s,Unit 2,P,y,study,Single-KC,a,c
""".replace(",", "\t")


def test_assistments_rows_become_answers_in_numeric_order():
    rows = "100,7,1,1,0,9575,2,Área,\xff\n99,7.0,2,1,1,-5,3.0,,\n101,7,3,0,1,10,2,Área,\n100,7,1,1,0,9575,4,Sum ,\n"
    log = read((ASSISTMENTS + rows).encode("cp1252"))
    found = log.table[["event_id", "student", "skills", "attempt_number"]].to_numpy().tolist()
    assert found == [["99", "7", "Skill 3", 1], ["100", "7", "Sum~~Área", 1]]
    assert log.table.duration.fillna(0).tolist() == [0, 9.575]
    assert (log.format, log.report.merged, log.report.left_out) == ("assistments", 1, {"scaffolding": 1})


def test_collapsed_skill_ids_get_all_their_names():
    rows = "1,7,1,1,1,10,2_4_9,Area,\n2,7,2,1,1,10,4,Sum,\n3,7,3,1,1,10,2,Area,\n"
    assert values(ASSISTMENTS + rows, "skills")[0] == "Area~~Sum~~Skill 9"


def test_the_2012_file_has_times_partial_credit_and_logs_of_many_lines():
    header = '"problem_log_id","skill","problem_id","user_id","start_time","original","correct","actions","skill_id"\n'
    rows = '5,"Area",1,7,"2012-09-28 15:11:27.856",1,0.25,"--- \n- - start\n  - ""x""\n",2\n6,"",2,7,"",1,1,"",\n'
    table = read(header + rows).table
    assert table[["skills", "score", "line"]].to_numpy().tolist() == [["Area", 0.25, 2], ["", 1, 6]]
    assert table.timestamp[0] == pd.Timestamp("2012-09-28 15:11:27.856Z")


def test_other_assistments_files_name_skills_in_their_own_ways():
    assert values("user_id,log_id,sequence_id,correct\n7,1,55,1\n", "problem", "skills") == [["", "Problem set 55"]]
    assert values("order_id,user_id,problem_id,original,correct,list_skills\n1,7,2,1,1,a;b\n", "skills") == ["a~~b"]


@pytest.mark.parametrize(
    ("correct", "first_action", "tries", "hints", "expected"),
    [
        (0, 1, 1, 2, 1),
        (0, 2, 0, 0, 1),
        (0, 0, 3, 2, 0),
        (0, "", 0, 0, 1),
        (0, "", 2, 1, 1),
        (0, "", 2, 0, 0),
        (1, "", 0, 0, 0),
        (0, "", "", "", -1),
    ],
)
def test_what_may_be_a_request_for_help_has_a_hint(correct, first_action, tries, hints, expected):
    header = "order_id,user_id,problem_id,correct,first_action,attempt_count,hint_count\n"
    assert values(f"{header}1,7,2,{correct},{first_action},{tries},{hints}\n", "hints") == [expected]


def test_minus_one_is_no_answer_in_pybkt():
    text = "user_id,skill_name,correct\nNA,k,1\nNA,k,-1\n"
    log = read(text)
    assert (log.format, log.table.student.tolist(), log.report.blank_answers) == ("pybkt", ["NA"], 1)
    assert values(text, "score", blanks_wrong=True) == [1, 0]


def test_pybkt_order_ids_are_event_ids_only_if_they_identify_answers():
    header = "order_id,user_id,skill_name,correct\n"
    assert values(header + "2,s,a,1\n1,s,a,0\n2,s,b,1\n", "event_id", "skills") == [["1", "a"], ["2", "a~~b"]]
    assert values(header + "2,s,a,1\n1,s,a,0\n1,t,a,0\n", "event_id", "row") == [["", 1], ["", 2], ["", 0]]


def test_a_datashop_step_is_a_problem_and_a_hint_first_is_wrong():
    found = values(STEPS, "problem", "problem_title", "skills", "correct", "hints")
    assert found == [["Unit 1 | P | x", "P: x", "a~~b", False, 1], ["Unit 2 | P | x", "P: x", "", True, 0]]
    assert faults(STEPS.replace("hint", "perhaps")) == [(2, "First Attempt")]


def test_the_user_can_pick_the_skill_model():
    assert values(STEPS, "skills", kc_model="coarse") == ["c", "c"]
    assert "“Fine”, “Coarse”" in str(refusal(STEPS, kc_model="Other"))


def test_several_samples_are_refused_because_they_repeat_steps():
    text = "Sample,Anon Student Id,Problem Name,First Attempt\nAll,s,P,correct\nSome,s,P,correct\n"
    assert "several samples" in str(refusal(text))


def test_transactions_keep_their_ids_zones_and_retries():
    header = "Transaction Id,Anon Student Id,Time,Time Zone,Level (Unit),Problem Name,Step Name,Attempt At Step,"
    rows = "t1,s,2026-07-01 09:00:00,US/Eastern,1,P,x,1,HINT,a,b\nt2,s,2026-07-01 09:01:00,PDT,1,P,x,2,CORRECT,a,b\n"
    table = read(f"{header}Outcome,KC (M),KC (M)\n{rows}").table
    found = table[["event_id", "problem", "skills", "attempt_number", "hints"]].to_numpy().tolist()
    assert found == [["t1", "Unit 1 | P | x", "a~~b", 1, 1], ["t2", "Unit 1 | P | x", "a~~b", 2, -1]]
    assert table.timestamp.dt.hour.tolist() == [13, 16]


def test_kdd_cup_test_rows_are_left_out():
    header = "Anon Student Id\tProblem Name\tStep Name\tCorrect First Attempt\tHints\tKC(Rules)\n"
    log = read(header + "s\tP\tx\t0\t2\t[a; b]\ns\tP\ty\t\t\t[a; b]\n")
    assert log.table[["skills", "hints"]].to_numpy().tolist() == [["[a; b]", 1]]
    assert (log.format, log.report.left_out) == ("kdd-cup", {"result withheld": 1})


def test_composed_keys_stay_distinct_and_within_the_limit():
    parts = [("a | b", "c"), ("a", "b | c"), ("a\\", "b"), ("x" * 700, "1"), ("x" * 700, "2")]
    keys = {compose(*each) for each in parts}
    assert (len(keys), max(map(len, keys))) == (5, 600)


TRANSACTIONS = "Anon Student Id\tStudent Response Subtype\tProblem Name\tStep Name\tOutcome\tInput\tKC (Default)\n"


def transactions(*rows):
    return TRANSACTIONS + "".join("\t".join(row.split(",")) + "\n" for row in rows)


def test_a_quotation_mark_in_datashop_is_only_a_character():
    text = transactions('s,,P,a,CORRECT,",k', "s,,P,b,INCORRECT,4,k", 's,,P,c,CORRECT,5",k', 's,,"P",d,CORRECT,,k')
    assert values(text, "problem_title") == ["P: a", "P: b", "P: c", "P: d"]


def test_any_request_for_help_is_a_hint_and_the_tutors_own_steps_are_left_out():
    rows = [f"s,,P,{n},{outcome},,k" for n, outcome in enumerate(["OK_AMBIGUOUS", "PREV_HINT", "help", "UNTUTORED"])]
    log = read(transactions(*rows, "s,tutor-performed,P,x,CORRECT,,k"))
    assert log.table[["correct", "hints"]].to_numpy().tolist() == [[True, -1], [False, 1], [False, 1]]
    assert log.report.left_out["done by the tutor"] == 1


def test_a_step_with_other_skills_is_another_problem(small_batches):
    rows = [f"s{n},,P,x,CORRECT,,{skill}" for n, skill in enumerate(["a~~b"] * 30 + ["c", "", "b~~a", "c"])]
    found = values(transactions(*rows), "problem")[-5:]
    assert found == [" | P | x", " | P | x | c", " | P | x", " | P | x", " | P | x | c"]


def test_a_rule_longer_than_a_key_is_shortened_and_stays_distinct():
    skills = values(transactions(*(f"s,,P,{n},CORRECT,,{'r' * 700}{n}" for n in "12")), "skills")
    assert (len(set(skills)), len(skills[0])) == (2, 600)


def test_a_default_model_with_one_skill_gives_way():
    text = "Anon Student Id,Problem Name,First Attempt,KC (Default),KC (Unique-step),KC (Real)\ns,P,correct,all,1,a\n"
    assert values(text + "s,Q,correct,all,2,b\n", "skills") == ["a", "b"]
    assert values(text + "s,Q,correct,other,2,b\n", "skills") == ["all", "other"]


def test_a_steps_duration_is_the_first_answers_and_a_clock_that_was_never_set_is_no_time():
    header = "Anon Student Id,Problem Name,First Attempt,Step Start Time,First Transaction Time,Step Duration (sec)\n"
    rows = [
        "s,P,correct,2026-05-04 09:00:00,2026-05-04 09:00:07,7.5",
        "s,Q,incorrect,2026-05-04 09:01:00,2026-05-04 09:01:02,40",
        "s,R,incorrect,,1970-01-01 00:00:09,40",
    ]
    table = read(header + "\n".join(rows)).table
    assert table.duration.fillna(-1).tolist() == [7.5, 2, -1]
    assert table.timestamp.isna().tolist() == [False, False, True]


def test_an_open_response_is_no_evidence():
    text = "order_id,user_id,problem_id,original,correct,answer_type\n1,7,1,1,1,open_response\n2,7,2,1,0,algebra\n"
    assert values(text, "correct") == [False]


def test_the_2017_file_has_a_row_for_each_action():
    header = "studentId,action_num,skill,problemId,startTime,timeTaken,correct,original,hint,attemptCount\n"
    rows = "8,1,noskill,5,1100000000,9,0,1,1,1\n8,2,area,6,1100000010,4,1,0,0,1\n8,3,area,7,1100000020,6,1,1,0,2\n"
    log = read(header + rows)
    found = log.table[["skills", "correct", "hints", "attempt_number", "duration"]].to_numpy().tolist()
    assert (log.format, found) == ("assistments-2017", [["", False, 1, 1, 9], ["area", True, -1, 2, 6]])
    assert log.table.timestamp[0] == pd.Timestamp("2004-11-09 11:33:20Z")


@pytest.mark.parametrize(
    "text", ["2\n7,8\n1,0\n1\n7\n0\n", "2,\r\n7,8,\r\n1,0,\r\n\r\n1\r\n7,\r\n0,", "2\n7 8\n1 0\n1\n7\n0"]
)
def test_three_lines_for_each_student(text):
    expected = [["train, student 1", "7", 1], ["train, student 1", "8", 0], ["train, student 2", "7", 0]]
    assert values(text, "student", "skills", "score", name="train.txt") == expected


def test_a_sequence_can_be_longer_than_a_header_and_must_have_a_mark_for_each_skill():
    assert len(read(f"6000\n{'1,' * 6000}\n{'0,' * 6000}\n").table) == 6000
    assert "From line 4" in str(refusal("1\n7\n1\n2\n7,8\n1\n"))
