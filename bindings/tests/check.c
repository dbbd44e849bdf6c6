/* Prints the predictions for standard input as JSON lines, twice: the second time after a reset. It
 * misuses the engine between frames, and fails unless each misuse gets its own status.
 *
 * usage: check MODEL features | check MODEL WIDTH HEIGHT */
#include <assert.h>
#include <forelook.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REFUSED(call, status) assert((call) == FORELOOK_STATUS_##status && *forelook_last_error())

static void print_action(const ForelookAction *it) {
    if (it) printf("{\"verb\":\"%s\",\"noun\":\"%s\",\"p\":%.9g}", it->verb, it->noun, it->p);
    else printf("null");
}

static void print_actions(const char *key, const ForelookAction *const *list) {
    printf(",\"%s\":[", key);
    for (; *list; list++) print_action(*list), printf("%s", list[1] ? "," : "");
    printf("]");
}

static void print(const ForelookPrediction *it) {
    printf("{\"t\":%.17g,\"state\":\"%s\",\"leading\":", it->t_s, it->state);
    print_action(it->leading);
    printf(",\"now\":");
    print_action(it->now);
    print_actions("actions", it->actions);
    const ForelookWait *wait = it->starts_in_s;
    if (wait) {
        printf(",\"starts_in_s\":{\"p10\":%.9g,\"p50\":%.9g,\"p90\":%.9g}", wait->p10, wait->p50, wait->p90);
        print_actions("then", it->then);
        print_actions("done", it->done);
    }
    for (int at = 0; at < FORELOOK_WINDOW; at++)
        printf("%s%.9g", at ? "," : ",\"reliability\":[", it->reliability[at]);
    for (int at = 0; at < FORELOOK_WINDOW; at++)
        printf("%s%s", at ? "," : "],\"padded\":[", it->padded[at] ? "true" : "false");
    puts("]}");
}

static void misuse(ForelookEngine *engine, double t_s, ForelookPicture picture) {
    size_t dim = forelook_feature_dim(engine);
    float *zeros = calloc(dim, sizeof *zeros);
    REFUSED(forelook_push_features(engine, t_s, zeros, dim - 1), FEATURE_WIDTH);
    REFUSED(forelook_push_features(engine, NAN, zeros, dim), INVALID_TIME);
    REFUSED(forelook_push_features(engine, t_s, NULL, dim), INVALID_ARGUMENT);
    REFUSED(forelook_push_features(NULL, t_s, zeros, dim), INVALID_ARGUMENT);
    REFUSED(forelook_push_picture(engine, t_s, NULL), INVALID_ARGUMENT);
    picture.strides_bytes[0] = 1;
    REFUSED(forelook_push_picture(engine, t_s, &picture), INVALID_PICTURE);
    picture.struct_size = 0;
    REFUSED(forelook_push_picture(engine, t_s, &picture), INVALID_ARGUMENT);
    assert(!forelook_prediction(engine));
    free(zeros);
}

int main(int argc, char **argv) {
    ForelookEngine *engine;
    REFUSED(forelook_load("no such model", NULL, &engine), IO);
    assert(!engine && strstr(forelook_last_error(), "no such model"));
    REFUSED(forelook_load(argv[0], NULL, &engine), INVALID_FILE);

    /* This is an older caller's struct, which ends early. Valgrind sees any read past it. */
    size_t *older = malloc(sizeof *older);
    *older = sizeof *older;
    assert(forelook_load(argv[1], (ForelookOptions *)older, &engine) == FORELOOK_STATUS_OK);
    free(older);

    bool are_pictures = argc == 4;
    static _Alignas(float) uint8_t input[1 << 22];
    size_t length = fread(input, 1, sizeof input, stdin), dim = forelook_feature_dim(engine);
    ForelookPicture picture = {sizeof picture, FORELOOK_FORMAT_RGB, 0, 2, 2, {input}, {0}};
    if (are_pictures) picture.width = atoi(argv[2]), picture.height = atoi(argv[3]);
    size_t size = are_pictures ? 3 * picture.width * picture.height : dim * sizeof(float);
    for (int round = 0; round < 2; round++) {
        for (size_t frame = 0; frame < length / size; frame++) {
            double t_s = frame / 4.0;
            picture.planes[0] = input + frame * size;
            misuse(engine, t_s, picture);
            assert(!(are_pictures ? forelook_push_picture(engine, t_s, &picture)
                                  : forelook_push_features(engine, t_s, (float *)picture.planes[0], dim)));
            print(forelook_prediction(engine));
        }
        assert(!forelook_reset(engine));
    }
    assert(!forelook_forget(engine));
    forelook_free(engine);
    forelook_free(NULL);
}
