//! Parses a file of jobs. The file can be a JSON array, an object of the form `{"jobs": [...],
//! "tags": [...]}`, or one JSON object after another.

use protocol::Request;
use serde_json::{Deserializer, Value};

pub fn parse(text: &str) -> Result<Vec<Request>, String> {
    let mut jobs = Vec::new();
    for value in Deserializer::from_str(text).into_iter::<Value>() {
        match value.map_err(|error| format!("It is not JSON or JSON Lines: {error}."))? {
            Value::Array(list) => jobs.extend(list.into_iter().map(|job| (job, Vec::new()))),
            Value::Object(mut object)
                if object.contains_key("jobs")
                    && object.keys().all(|key| key == "jobs" || key == "tags") =>
            {
                let tags = object.remove("tags").unwrap_or(Value::Array(Vec::new()));
                let (Some(Value::Array(list)), Ok(tags)) =
                    (object.remove("jobs"), serde_json::from_value::<Vec<String>>(tags))
                else {
                    return Err("`jobs` must be a list, and `tags` a list of texts.".to_owned());
                };
                jobs.extend(list.into_iter().map(|job| (job, tags.clone())));
            }
            job => jobs.push((job, Vec::new())),
        }
    }
    if jobs.is_empty() {
        return Err("It holds no jobs.".to_owned());
    }
    jobs.into_iter()
        .zip(1..)
        .map(|((job, tags), number)| {
            let mut job = parse_job(job).map_err(|reason| format!("Job {number}: {reason}"))?;
            job.tags.extend(tags);
            Ok(job)
        })
        .collect()
}

fn parse_job(job: Value) -> Result<Request, String> {
    let Value::Object(mut fields) = job else {
        return Err(r#"A job is an object, such as {"mode": "debate", "topic": "..."}."#.to_owned());
    };
    fields.retain(|_, value| !value.is_null());
    protocol::input::object(Value::Object(fields)).map_err(|invalid| invalid.message)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn every_layout_gives_the_same_jobs() {
        let a = r#"{"topic": "a", "maxRounds": 2, "options": null}"#;
        let b = r#"{"mode": "critique", "task": "b"}"#;
        let jobs = parse(&format!("[{a}, {b}]")).unwrap();
        assert_eq!((jobs[0].rounds, jobs[1].topic.as_str()), (Some(2), "b"));
        for text in [format!("\n{a}\n\n{b}\n"), format!(r#"{{"jobs": [{a}, {b}]}}"#)] {
            assert_eq!(parse(&text).unwrap(), jobs);
        }
    }

    #[test]
    fn an_error_names_the_job_and_the_field() {
        for (text, error) in [
            (r#"{"topic": "a"} {"agent1": {}}"#, "Job 2: `agent1.backend` is missing."),
            (r#"{"rounds": "two"}"#, "Job 1: `rounds`: invalid type"),
            ("{\"topic\": \"a\"}\n{\"topic\": ", "line 2"),
            ("[]", "no jobs"),
            ("[3]", "Job 1: A job is an object"),
        ] {
            let message = parse(text).unwrap_err();
            assert!(message.contains(error), "{message}");
        }
    }
}
