use super::*;

const NUMBER: Wanted = Wanted::Number(Revision::Extended);
const MATHS: Wanted = Wanted::Maths(Revision::Extended);

fn answer(output: &str, wanted: Wanted) -> Option<String> {
    let reply = Reply::of(output, false);
    read(before_run_on(reply.until(&[]), wanted), wanted).map(|[_, last]| last.text.to_owned())
}

/// Each line is `output ==> answer`, with `⏎` for a line break and `none` for no answer.
#[track_caller]
fn check(wanted: Wanted, table: &str) {
    let rows = table.lines().filter_map(|line| line.trim().split_once(" ==> "));
    let failed = rows.filter_map(|(output, expected)| {
        let found = answer(&output.replace('⏎', "\n"), wanted).map_or("none".to_owned(), |it| it.replace('\n', "⏎"));
        (found != expected).then(|| format!("{output} ==> {found}, not {expected}\n"))
    });
    let failed: String = failed.collect();
    assert!(failed.is_empty(), "{failed}");
}

#[test]
fn reasoning_and_colours_are_dropped() {
    check(
        Wanted::Text,
        "<think>a</think>⏎b ==> b
        a⏎</think>⏎⏎b ==> b
        <thinking>a</thinking>b <thinking>c</thinking>d ==> b d
        <think>a</think>c</think>b ==> b
        <think>a</think>b</think> ==> b
        <think>a <reasoning>c</reasoning> d</think>b ==> b
        [THINK]a[/THINK]b ==> b
        ◁think▷a◁/think▷b ==> b
        <|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b<|return|> ==> b
        analysisWe need a.assistantfinalb ==> b
        <think>a</think> ==> none
        b <think>a ==> none
        Use `<think>` and `</think>` here ==> Use `<think>` and `</think>` here
        \u{1B}[1;32mb\u{1B}[0m ==> b
        \u{1B}[2m<think>\u{1B}[0ma</think>b\u{1B}[K c ==> b c",
    );
    assert!(Reply::of("<think>Perhaps it is 12, but wait", false).cut_short);
    assert!(!Reply::of("<think>12</think>", false).cut_short);
    assert_eq!(Reply::of("<think>\u{1B}[0ma", true).until(&[]), "<think>a");
    assert!(mentions_reasoning(r"<\/think>\s*(.*)") && !mentions_reasoning("I think (.*)"));
}

#[test]
fn a_span_points_into_the_output() {
    let output = "<think>7</think>It is \u{1B}[1m4\u{1B}[0m6\u{1B}[0m.";
    let reply = Reply::of(output, false);
    let [_, found] = read(reply.until(&[]), NUMBER).unwrap();
    assert_eq!((found.text, &output[reply.span(found.text).unwrap()]), ("46", "4\u{1B}[0m6"));
}

#[test]
fn the_earliest_stop_ends_the_reply() {
    let stops = ["END".to_owned(), "\n\n".to_owned()];
    assert_eq!(Reply::of("<think>a\n\nEND</think>\n\nb\n\nc END", false).until(&stops), "\n\nb");
}

#[test]
fn a_marked_choice_is_read_in_any_dress() {
    check(
        Wanted::Choice,
        r#"ANSWER: C ==> C
        **Answer**: **(C)** The tide turns ==> C
        **Final Answer:**⏎⏎C) 12 ==> C
        ### Final Answer⏎**C** ==> C
        The final answer is $\boxed{\text{(C)}}$. I hope it is correct. ==> C
        \boxed{\textbf{C. } 12} ==> C
        $$\text{Answer: } C$$ ==> C
        The correct answer is option C. ==> C
        The answer to this question is most likely c. ==> c
        The best answer would be: "C" ==> C
        {"reasoning": "not (A)", "answer": "C"} ==> C
        <answer>C</answer> ==> C
        <answer>⏎I pick (C)⏎</answer> ==> C
        #### C ==> C
        The answer is I because tides turn. ==> I
        The answer is A because (B) fails. ==> A
        The answer is a hard one: (A) or rather (B), given f(x) ==> B
        The answer is I think (C) ==> C
        The answer is 56, which is option (C). ==> C
        The answer is (B). Wait, no. The answer is (C). ==> C
        The answer is (C). If the answer is (B), the tide stops. ==> C
        Answer: C⏎⏎A common wrong answer is B. ==> C
        Answer: C⏎⏎Explanation:⏎A. no⏎B. no⏎C. yes⏎(D) no ==> C
        Answer: (A) is wrong. (B) is correct. ==> B
        The answer is B, not (A) or (C). ==> B
        The answer is (B), and (A) is wrong. ==> B
        The answer is B, a gas. ==> B
        The answer is (E) both (A) and (B). ==> E
        The answer is (D). The answer is I, II, and III. ==> D
        答案是C。 ==> C
        答案：Ｃ ==> Ｃ
        所以正确答案为 **C** 选项 ==> C
        A项错误。故选：C ==> C
        答えは（C）です。 ==> C
        정답은 C입니다. ==> C
        Die richtige Antwort lautet (C). ==> C
        La respuesta correcta es la C. ==> C
        Réponse : C ==> C
        A resposta é C. ==> C
        Правильный ответ: C ==> C
        उत्तर (C) है। ==> C
        الإجابة: C ==> C
        Jibu ni C ==> C"#,
    );
}

#[test]
fn an_unmarked_choice_is_the_one_that_the_reply_settles_on() {
    check(
        Wanted::Choice,
        "b ==> b
        （C） ==> C
        **C.** ==> C
        C. The tide turns, unlike (A). ==> C
        A. The tide turns ==> A
        C⏎⏎A. is too small⏎B. is too big ==> C
        The correct option is C. ==> C
        Correct option: C ==> C
        Option C is correct, while option D is close. ==> C
        I would go with C, although (D) is tempting. ==> C
        The statement that holds is:⏎⏎**C. The tide turns**⏎⏎Option (D) is close. ==> C
        A. No.⏎B. No.⏎C. Yes.⏎D. No.⏎⏎So it is **C**. ==> C
        It must be (C), not (D). ==> C
        It is (C). Option (D) cannot be right. ==> C
        Tides turn, so it's C ==> C
        A. one⏎B. two⏎C. three ==> none
        The answer is not (B). ==> none
        A good question ==> none
        I don't know ==> none
        The answer is Berlin ==> none
        The answer is O(n) for f(x) ==> none
        Answer: N/A ==> none
        It is rich in vitamin C. ==> none
        S -> aSb ==> none",
    );
}

#[test]
fn a_hedge_matches_no_single_letter() {
    let letters = |text| Letters::of(&answer(text, Wanted::Choice).unwrap()).unwrap();
    let hedges = [
        "The answer is B or C.",
        "The answer is either (B) or (C)",
        "Answer: B/C",
        "The answer is **B** (or possibly C).",
        "The answer is (B) Paris or (C) Rome.",
        r"$\boxed{B}$ or $\boxed{C}$",
        "答案是B或C",
        "(A) (B) (C) (D)",
        "B, C",
        "It may be (B) or (C).",
    ];
    for hedge in hedges {
        assert!(!letters(hedge).matches(letters("B")) && !letters(hedge).matches(letters("C")), "{hedge}");
    }
    for both in ["ANSWER: A,C", "The answers are (C) and (A).", "AC"] {
        assert!(letters(both).matches(letters("A, C")), "{both}");
    }
    assert!(!letters("A or C").matches(letters("A, C")) && !letters("A").matches(letters("A, C")));
}

#[test]
fn a_run_on_question_is_cut_and_a_restated_one_is_not() {
    check(
        Wanted::Choice,
        "The answer is (B).⏎⏎Question: Why? The answer is (C). ==> B
        B⏎⏎Q: Why?⏎A: C ==> B
        The answer is B. Question: Why? Answer: C ==> B
        答案：B⏎问题：为什么？⏎答案：C ==> B
        B<|im_end|>The answer is C ==> B
        It is hard to say.⏎⏎Question: Why?⏎Answer: C⏎⏎Question: How? ==> none
        Question: Why?⏎A. x⏎B. y⏎Answer: B ==> B
        Let me restate it.⏎⏎Question: Why?⏎Answer: C ==> C
        Question 1: The answer is (A).⏎Question 2: The answer is (C). ==> C",
    );
    check(
        NUMBER,
        "She has 18 eggs.⏎⏎Question: Tom has 2.⏎Answer: 5 ==> 18
        #### 18⏎[Question]Tom has 2.⏎#### 5 ==> 18
        \\boxed{18}⏎⏎Problem:⏎Add.⏎Solution: \\boxed{5} ==> 18
        Given:⏎- 16 eggs⏎⏎Question: How many are left?⏎⏎16 - 7 = 9, so 9 eggs ==> 9
        She has 16 eggs.⏎⏎**Question:** How many are left?⏎⏎**Answer:** 9 ==> 9",
    );
}

#[test]
fn a_marked_number_beats_the_last_one() {
    check(
        NUMBER,
        r#"So \boxed{14} boats sail in 2 days. ==> 14
        The answer is 18 because 9 * 2. ==> 18
        The answer is $18. That took 3 steps. ==> 18
        The answer is **$1,250.50** for 2 weeks. ==> 1,250.50
        The answer is 18 (9 × 2). ==> 18
        The answer is 18, 2 more than before. ==> 18
        The answer is approximately -3.5 km. ==> -3.5
        The answer (in dollars) is 7. See step 2. ==> 7
        The answer is three. ==> three
        Exact Answer: 18⏎Confidence: 95% ==> 18
        **Answer:** After 3 weeks she has **$18**, from 9 eggs. ==> 18
        Work: 9 * 2.⏎⏎**Final answer:** Kylar pays $64 for 16 glasses. ==> 64
        Answer: She makes $18.⏎⏎Explanation: 9 eggs at $2. ==> 18
        Answer: 16 eggs are laid each day. 7 are used, which leaves 9. ==> 9
        Answer: 16 - 3 = 13 eggs. She sells 9. ==> 9
        The answer is 12. Wait, I miscounted.⏎Final answer: she has 13 apples. ==> 13
        \boxed{12}. The answer is a multiple of 3. ==> 12
        #### 18⏎That is all, after 2 tries. ==> 18
        #### 1. Count⏎9 eggs⏎#### Step 2⏎That makes 18 dollars. ==> 18
        Put it in \boxed{}. It is 18. ==> 18
        <answer>18</answer> in 2 steps ==> 18
        {"answer": 18, "steps": 2} ==> 18
        The answer is 12 or 13. ==> 12 or 13
        答案是18个，共2天。 ==> 18
        Die Antwort lautet 18 Dollar in 2 Tagen. ==> 18
        La réponse est 2,5. ==> 2,5"#,
    );
    let [_, found] = read("Die Antwort ist 70.000.", NUMBER).unwrap();
    assert_eq!(Vec::from_iter(found.spellings()), ["70.000", "70000"]);
}

#[test]
fn an_unmarked_number_is_never_a_fragment() {
    check(
        NUMBER,
        r"It is 2\sqrt{3}. ==> 2\sqrt{3}
        It is $\frac{1}{4}$ of them. ==> \frac{1}{4}
        She walks 3 1/2 miles. ==> 3 1/2
        The area is 36 m^2 ==> 36 m^2
        The area is 36 cm^2. ==> 36
        The area is 36 cm². ==> 36
        It is 1.5 million people. ==> 1.5 million
        It is –6 ==> –6
        A loss: -$5 ==> -$5
        - 5 apples ==> 5
        She makes 9 * 2 = $<<9*2=18>>18 a day. ==> 18
        Total = 18 ==> 18
        It costs $5 for 2, so $7 for 3. ==> 7
        He runs 540 meters in 1 week. ==> 540
        The 3 friends finish in 4 hours. ==> 4
        There are 3 of them, so it is done in 4 hours. ==> 4
        By 2020, 15 people came. ==> 15
        It is 42, or rather 41 ==> 41
        It is 5, not 6. ==> 5
        It is a 10-year plan. ==> 10
        We saw 12 cases of COVID-19. ==> 12
        That is 18 (about 20). ==> 18
        #DIV/0! ==> none
        No idea. ==> none",
    );
}

#[test]
fn a_formula_is_read_whole() {
    check(
        MATHS,
        r"So $x = \boxed{\frac{1}{\sqrt{2}}}$. ==> \frac{1}{\sqrt{2}}
        \boxed{\{1, 2\}} ==> \{1, 2\}
        \boxed{\left\{ 1 \right.} ==> \left\{ 1 \right.
        \boxed{2000⏎</answer> ==> 2000
        $x = \boxed{1}$ or $x = \boxed{2}$ ==> \boxed{1}$ or $x = \boxed{2}
        The width is \boxed{3} and the area is \boxed{12}. ==> 12
        Final Answer: The final answer is $(1, 2]$. I hope it is correct. ==> (1, 2]
        The answer is:⏎\[⏎x^2 + xy⏎\] ==> x^2 + xy
        The answer is x = 1 or x = 2. ==> x = 1 or x = 2
        The answer is even. ==> even
        The answer is $n$. ==> n
        Thus the polynomial is x^4 - 10x^2 + 1 ==> x^4 - 10x^2 + 1
        Hence the limit is \( \pi \). ==> \pi
        The roots are 3, 5, and 7. ==> 3, 5, and 7
        We get⏎\[⏎\begin{pmatrix} 1 \\⏎2 \end{pmatrix}⏎\] ==> \begin{pmatrix} 1 \\⏎2 \end{pmatrix}
        xy^2 + 1 ==> xy^2 + 1
        2 ln x + 1 ==> 2 ln x + 1
        > 0 ==> > 0
        Evelyn ==> Evelyn
        I cannot solve this without the picture. ==> none",
    );
}

#[test]
fn marked_text_loses_only_its_wrapping() {
    check(
        Wanted::Text,
        r#"So the answer is ] ) >. ==> ] ) >
        So the answer is (B). ==> (B)
        **Answer: yes** ==> yes
        The answer is **St. Louis**. It lies on a river. ==> St. Louis
        $\boxed{\text{no}}$ ==> no
        {"answer": "a b", "why": "c"} ==> a b
        ] ) ==> ] )"#,
    );
}

#[test]
fn the_first_and_the_last_marked_answer_are_both_found() {
    let [first, last] = read("The answer is (A).\n\nAnswer: B\n\n\\boxed{C}", Wanted::Choice).unwrap();
    assert_eq!(
        [(first.text, first.rule), (last.text, last.rule)],
        [("A", AnswerRule::Phrase), ("C", AnswerRule::Boxed)]
    );
}

#[test]
fn code_is_taken_out_of_a_chat_reply() {
    let f = "def f():\n    return 1\n";
    let replies = [
        format!("Here:\n```python\n{f}```\nDone."),
        format!("Here it is: ```python\n{f}"),
        format!("~~~\n{f}~~~"),
        format!("```python\n{f}```\nUse it so:\n```python\nprint(f())\n```\n```\n1\n```"),
        format!("```bash\npip install x\n```\n```py\n{f}```\n```python\ndef test_f():\n    assert f()\n```"),
        format!("```python\ndef f():\n    return 0\n```\nThat is wrong. Instead:\n```python\n{f}```"),
        format!("{f}```\nThat is all.\n```python\nf()\n```"),
        "1. Write:\n   ```python\n   def f():\n       return 1\n   ```".to_owned(),
    ];
    for reply in replies {
        assert_eq!(code(&reply).as_deref(), Some(f), "{reply}");
    }
    assert_eq!(code("```python\n    return 1```").unwrap(), "    return 1");
    let parts = format!("```python\nimport os\n```\n```python\ndef g(): pass\n```\n```python\n{f}```");
    assert_eq!(code(&parts).unwrap(), format!("import os\n\ndef g(): pass\n\n{f}"));
    let documented = "def f():\n    \"\"\"\n    ```\n    f()\n    ```\n    \"\"\"\n";
    assert_eq!(code(&format!("```python\n{documented}```")).unwrap(), documented);
    assert_eq!((code(documented), code(f)), (None, None));
}

#[test]
fn any_text_can_be_read() {
    let pieces: Vec<_> = r#"answer is Answer: 答案 答： 所以 是 十 二 万 千 点 分之 负 半 个 米 。 か finish in hours #### \boxed{ \boxed { } ( ) [ ] （ $ ** \( \) \[ \] \text{ \begin{pmatrix} \end \ A B I a x
        or and , . : ： 1 23 ½ - = < > << é 万 ' " <think> </think> <answer> </answer> Question: ``` ~~~ def option not m^2 p.m"#
        .split_whitespace()
        .chain([" ", " ", " ", "\n", "\r\n", "\u{1B}[", "\u{A0}"])
        .collect();
    for seed in 0..20_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let output: String = (0..rng.usize(..14)).map(|_| *rng.choice(&pieces).unwrap()).collect();
        let reply = Reply::of(&output, false);
        for wanted in [Wanted::Choice, NUMBER, MATHS, Wanted::Text] {
            for found in read(before_run_on(reply.until(&[]), wanted), wanted).into_iter().flatten() {
                assert!(output.get(reply.span(found.text).unwrap()).is_some(), "seed {seed}: {output:?}");
            }
        }
        code(&output);
    }
}
