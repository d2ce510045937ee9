use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::base::json;

fn scope() -> CacheScope {
    CacheScope::of(Digest::of("judge"))
}

fn key() -> Key {
    scope().key("a", br#"{"id":"a"}"#, b"\"out\"", None)
}

async fn new_store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::create(folder.path().join("store")).await.unwrap();
    (folder, store)
}

/// Adds a pack with a verdict for the one key, as another host would.
async fn publish(store: &Store, second: i64, score: f64) {
    publish_at(store, Timestamp::from_second(second).unwrap(), score).await;
}

async fn publish_at(store: &Store, time: Timestamp, score: f64) {
    let (journal, verdict) = (Journal::new(store, |_, _| Ok(())), Verdict::scored(score));
    journal.append(
        &scope().set,
        &Entry { key: key().digest, of: None, case: "a".into(), time, usd: Some(score), verdict },
    );
    journal.seal().await.unwrap();
}

async fn cached(store: &Store) -> Result<Option<f64>> {
    let cache = Cache::open(store, CacheUse::Fill).await?;
    cache.refresh(&scope()).await?;
    Ok(match cache.look_up(vec![key()]).await?.remove(0) {
        Found::Verdict(verdict) => verdict.score,
        Found::Pending(..) => None,
    })
}

#[test]
fn a_key_is_the_digest_of_a_canonical_array() {
    assert_eq!(key().digest, json::digest(&json!([Digest::of("judge"), {"id": "a"}, "out", null])));
}

#[tokio::test]
async fn every_host_picks_the_same_verdict_whatever_it_saw_first() {
    let mut rivals = [(20, 0.1), (10, 0.7), (10, 0.5)];
    for _ in 0..rivals.len() {
        let (_folder, store) = new_store().await;
        for (second, score) in rivals {
            publish(&store, second, score).await;
            cached(&store).await.unwrap();
        }
        assert_eq!(cached(&store).await.unwrap(), Some(0.5), "{rivals:?}");
        rivals.rotate_left(1);
    }
}

/// Judges the one key in `mode` on a host whose clock shows `second`, and returns the time that its verdict gets.
async fn judge_at(store: &Store, mode: CacheUse, second: i64, score: f64) -> Timestamp {
    let cache = Cache::open(store, mode).await.unwrap();
    cache.refresh(&scope()).await.unwrap();
    let Found::Pending(_, precedence) = cache.look_up(vec![key()]).await.unwrap().remove(0) else {
        panic!("{mode:?} used the cached verdict")
    };
    let time = precedence.time(Timestamp::from_second(second).unwrap());
    publish_at(store, time, score).await;
    time
}

#[tokio::test]
async fn the_winner_follows_what_its_writers_saw_whatever_their_clocks_and_the_order_of_arrival() {
    use CacheUse::*;
    let mut random = fastrand::Rng::with_seed(15);
    let steps = [(Fill, 0.5), (Afresh, 0.1), (RejudgeFailed, 0.9), (Afresh, 0.2), (RejudgeAll, 0.95), (Afresh, 0.3)];
    for _ in 0..4 {
        let ((_folder, store), (_other_folder, other)) = (new_store().await, new_store().await);
        let mut written = Vec::new();
        for ((mode, score), winner) in steps.into_iter().zip([0.5, 0.5, 0.9, 0.9, 0.95, 0.95]) {
            written.push((judge_at(&store, mode, random.i64(-100..1000), score).await, score));
            assert_eq!(cached(&store).await.unwrap(), Some(winner), "{written:?}");
        }
        // A host that was offline all along sends a verdict that is older than all of them.
        written.push((Timestamp::UNIX_EPOCH, 0.0));
        random.shuffle(&mut written);
        for (time, score) in &written {
            publish_at(&other, *time, *score).await;
            cached(&other).await.unwrap();
        }
        assert_eq!(cached(&other).await.unwrap(), Some(0.95), "{written:?}");
    }
}

#[tokio::test]
async fn a_deleted_or_damaged_index_loses_nothing() {
    let (_folder, store) = new_store().await;
    let path = store.root().join("verdicts.1.sqlite");
    publish(&store, 1, 0.25).await;
    assert_eq!(cached(&store).await.unwrap(), Some(0.25));
    std::fs::remove_file(&path).unwrap();
    assert_eq!(cached(&store).await.unwrap(), Some(0.25));
    std::fs::write(&path, [7; 8192]).unwrap();
    assert_eq!(cached(&store).await.unwrap(), Some(0.25));

    let flip = r#"UPDATE verdicts SET verdict = CAST('{"score":0.35}' AS BLOB)"#;
    rusqlite::Connection::open(&path).unwrap().execute(flip, []).unwrap();
    assert_eq!(cached(&store).await.unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(cached(&store).await.unwrap(), Some(0.25));
}

#[tokio::test]
async fn a_pending_verdict_is_shared_and_leaves_memory_when_its_verdict_is_sealed() {
    let (_folder, store) = new_store().await;
    publish(&store, 1, 0.25).await;
    let cache = Cache::open(&store, CacheUse::Afresh).await.unwrap();
    cache.refresh(&scope()).await.unwrap();
    let found = cache.look_up(vec![key(), key()]).await.unwrap();
    assert!(matches!(&found[..], [Found::Pending(a, _), Found::Pending(b, _)] if Arc::ptr_eq(a, b)));

    let listener = cache.clone();
    let journal = Journal::new(&store, move |set, pack| listener.on_seal(set, pack));
    Cache::record(&journal, &scope(), (&key(), Precedence::First), "a", None, &Verdict::scored(1.0));
    journal.seal().await.unwrap();
    assert!(lock(&cache.pending).is_empty());
    assert!(matches!(&cache.look_up(vec![key()]).await.unwrap()[0], Found::Verdict(it) if it.score == Some(1.0)));
}
