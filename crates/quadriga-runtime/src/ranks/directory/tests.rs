use super::*;

const TILE: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
enum Found {
    Held(CopyId),
    New(CopyId, Option<Relay>),
}

impl Directory {
    fn want(
        &mut self,
        rank: usize,
        piece: (BlockId, Rect),
        bytes: u64,
        dropped: Dropped<'_>,
    ) -> Found {
        self.find(rank, piece).map(Found::Held).unwrap_or_else(|| {
            let (id, relay) = self.add(rank, piece, bytes, dropped);
            Found::New(id, relay)
        })
    }
}

fn tile(block: usize) -> (BlockId, Rect) {
    ((0, block), Rect::new(0..8, 0..8))
}

#[test]
fn a_thousand_readers_are_served_by_a_tree() {
    let mut directory = Directory::new(1024, TILE);
    let (mut depths, mut sends) = ([0; 1024], [0; 1024]);
    for rank in (1..1024).rev() {
        let Found::New(_, from) = directory.want(rank, tile(0), TILE, &mut |_, _| ()) else {
            panic!("rank {rank} had no copy");
        };
        let from = from.map_or(0, |(holder, _)| holder);
        depths[rank] = depths[from] + 1;
        sends[from] += 1;
    }
    assert_eq!((depths.iter().max(), sends.iter().max()), (Some(&10), Some(&10)));
}

#[test]
fn the_least_recently_used_copy_goes_but_never_one_of_the_same_step() {
    let (mut directory, mut gone) = (Directory::new(2, 2 * TILE), Vec::new());
    let mut step = |blocks: &[usize]| {
        directory.begin_step();
        let want = |&block| directory.want(1, tile(block), TILE, &mut |_, id| gone.push(id));
        Vec::from_iter(blocks.iter().map(want))
    };
    assert_eq!(step(&[0, 1]), [Found::New(1, None), Found::New(2, None)]);
    assert_eq!(step(&[0]), [Found::Held(1)]);
    assert_eq!(step(&[2]), [Found::New(4, None)]);
    assert_eq!(step(&[0, 3, 4])[0], Found::Held(1));
    assert_eq!(gone, [2, 4]);
}

#[test]
fn each_of_many_holders_is_found_after_others_have_left() {
    let mut directory = Directory::new(21, TILE);
    let mut want = |rank, block| {
        directory.begin_step();
        directory.want(rank, tile(block), TILE, &mut |_, _| ())
    };
    (1..=20).for_each(|rank| _ = want(rank, 0));
    for leaver in 1..20 {
        want(leaver, 1);
        assert!((leaver + 1..=20).all(|rank| want(rank, 0) == Found::Held(rank as u64)));
    }
    assert!(matches!(want(1, 0), Found::New(..)));
}

#[test]
fn forgetting_dropped_handles_shrinks_the_books_and_changes_no_answer() {
    let mut rng = fastrand::Rng::with_seed(1);
    let [mut forgetful, mut plain] = [(); 2].map(|()| Directory::new(3, 400 * TILE));
    for step in 0..20_000 {
        // Handle 0 lasts and is seldom used. The others come and go.
        let newest = 2 + step / 10;
        let handle = if rng.u8(..60) == 0 { 0 } else { newest - rng.u32(..2) };
        let area = ((handle, rng.usize(..4)), tile(0).1);
        let (rank, bytes) = (rng.usize(..3), TILE * (1 + area.0.1 as u64));
        let writes = rng.u8(..10) == 0;
        let [one, other] = [&mut forgetful, &mut plain].map(|directory| {
            directory.begin_step();
            let found = directory.want(rank, area, bytes, &mut |_, _| ());
            if writes {
                directory.drop_copies(area, &mut |_, _| ());
            }
            found
        });
        assert_eq!(one, other, "step {step}");
        if step % 50 == 49 {
            forgetful.forget(&|handle| handle == 0 || handle >= newest - 1, &mut |_, _| ());
            assert!(forgetful.listings() <= 2 * 3 * 12 + 3);
        }
    }
    assert!(plain.listings() > 400);
}

#[test]
fn a_write_ends_only_the_copies_that_it_overlaps() {
    let (mut directory, mut gone) = (Directory::new(2, 2 * TILE), Vec::new());
    let rows = |rows| ((0, 0), Rect::new(rows, 0..1));
    directory.want(1, rows(0..4), TILE, &mut |_, _| ());
    directory.want(1, rows(4..8), TILE, &mut |_, _| ());
    directory.drop_copies(rows(3..4), &mut |rank, id| gone.push((rank, id)));
    assert_eq!(gone, [(1, 1)]);
    assert_eq!(directory.want(1, rows(5..7), TILE, &mut |_, _| ()), Found::Held(2));
}
