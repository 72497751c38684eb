// A language model laid out as Llama is, with one table for the embedding and the logits.
#pragma once

#include "tests/c/support/model.h"

typedef struct {
  int layers;
  int width;
  int heads;
  int key_heads;
  int inner; // the width of the MLP
  int vocabulary;
  int positions; // learned ones, as in GPT-2, or 0 for rotary
  int rank;      // with LoRA of this rank on queries and values, the rest is frozen and its matrices are bfloat16
  int (*add_weight)(model *net, operand_role role, dims sizes); // `add_operand`, unless set
} llama_shape;

typedef struct {
  int hidden; // what the logits are made from
  int table;
} llama;

// Takes the input "ids", of open length.
llama add_llama(model *net, llama_shape shape);
// The mean loss of the tokens that count: those whose "targets" are not negative. The weight column says how many.
int add_token_loss(model *net, llama body);
